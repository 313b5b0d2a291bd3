"""OpenAI's API."""

import math

from . import chat_completions, files, openai_media, responses, schemas
from .fake import Fake, Model
from .http import as_json
from .script import Failure, require

ERRORS = {
    "invalid": (400, "invalid_request_error", "invalid_value"),
    "overflow": (400, "invalid_request_error", "context_length_exceeded"),
    "key": (401, "invalid_request_error", "invalid_api_key"),
    "missing": (404, "invalid_request_error", "model_not_found"),
    "too_large": (413, "invalid_request_error", None),
    "rate": (429, "requests", "rate_limit_exceeded"),
    "quota": (429, "insufficient_quota", "insufficient_quota"),
    "overloaded": (503, "server_error", "server_is_overloaded"),
}


class OpenAi(openai_media.MediaRoutes, Fake):
    name = kind = "openai"
    base_path = "/v1"
    seeing, blind, hearing = "gpt-6-luna", "gpt-text-only", "gpt-audio-1.5"
    catalogue = {
        seeing: Model("image pdf", 922_000),
        blind: Model(),
        hearing: Model("audio", 128_000),
        "gpt-transcribe": Model(job="transcribe"),
        "whisper-1": Model(job="transcribe"),
        "gpt-4o-mini-tts": Model(job="speech"),
        "gpt-image-2.6-flare": Model(job="image"),
        "text-embedding-3-small": Model(job="embed"),
    }
    routes = (
        ("POST", "/responses", "chat", "respond"),
        ("POST", "/chat/completions", "chat", "complete"),
        ("GET", "/models", "models", "list_models"),
        *openai_media.ROUTES,
    )

    def check_key(self, call):
        given = call.headers.get("authorization", "")
        require(given == f"Bearer {self.key}", f"Incorrect API key provided: {given[7:]}", "key")

    def error(self, failure):
        status, kind, code = ERRORS[failure.kind]
        error = {"message": failure.message, "type": kind, "param": None, "code": code}
        return as_json({"error": error}, status)

    def list_models(self, _):
        fields = {"object": "model", "created": 1, "owned_by": "openai"}
        return as_json({"object": "list", "data": [{"id": n, **fields} for n in self.models]})

    def respond(self, call):
        responses.read(call)
        hears = "audio" in self.model(call, "chat").takes
        require(not hears, f"{call.model} is not supported with the Responses API")
        self.check_prompt(call)
        check_files(call)
        answer = self.next_answer(call)
        whole = responses.reply(call, answer)
        return self.deliver(call, answer, as_json(whole), responses.stream(whole))

    def complete(self, call):
        body = call.body
        chat_completions.read(call, body, "jpeg png webp gif")
        speaks = "audio" in body.get("modalities", [])
        if "audio" in self.model(call, "chat").takes:
            problem = "This model requires that either input content or output modality contain"
            require(speaks or call.parts("audio"), f"{problem} audio.")
            require(not call.schema, "'response_format' of type 'json_schema' is not supported")
            require(speaks == ("audio" in body), "'audio' goes with the audio modality")
            is_raw = body.get("audio", {}).get("format") == "pcm16"
            require(not (speaks and call.streams) or is_raw, "streamed audio must be pcm16")
        else:
            require(not speaks, "This model does not support the audio modality")
            require("max_tokens" not in body, "Use 'max_completion_tokens' instead")
            require(not call.tools, "Function tools need /v1/responses on this model")
        if body.get("response_format", {}).get("json_schema", {}).get("strict"):
            schemas.check_openai_strict(call.schema)
        self.check_prompt(call)
        check_files(call)
        answer = self.next_answer(call)
        whole = chat_completions.reply(call, answer)
        stream = chat_completions.stream(call, whole, self.error(Failure("overloaded")).body)
        return self.deliver(call, answer, as_json(whole), stream)


def check_files(call):
    require(len(call.parts("image")) <= 1500, "too many images: the maximum is 1500")
    for image in call.parts("image"):
        patches = math.prod(math.ceil(side / 32) for side in files.size(image))
        require(patches <= 30_000, "the image exceeds 30000 patches")
    total = sum(len(part.data) for part in call.parts("pdf"))
    require(total <= 50_000_000, "the files exceed 50 MB together")
