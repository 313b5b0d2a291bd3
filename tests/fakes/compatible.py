"""A self-hosted server with llama.cpp's habits, and a chat template that is strict about roles."""

import copy
import itertools

from . import chat_completions, files, openai_media, schemas
from .fake import Fake, Model
from .http import as_json
from .script import Failure, require

ERRORS = {
    "invalid": (400, "invalid_request_error"),
    "overflow": (400, "exceed_context_size_error"),
    "key": (401, "authentication_error"),
    "quota": (403, "permission_error"),
    "missing": (404, "not_found_error"),
    "too_large": (413, "invalid_request_error"),
    "rate": (429, "unavailable_error"),
    "overloaded": (503, "unavailable_error"),
}


class Compatible(openai_media.MediaRoutes, Fake):
    name, kind = "server", "openai-compatible"
    base_path = "/v1"
    seeing, blind, hearing = "small-vl", "small", "omni"
    catalogue = {
        seeing: Model("image", 64_000),
        blind: Model("", 64_000),
        hearing: Model("image audio video", 64_000),
        "whisper-1": Model(job="transcribe"),
        "speaker": Model(job="speech"),
        "painter": Model(job="image"),
        "embedder": Model(job="embed"),
    }
    routes = (
        ("POST", "/chat/completions", "chat", "complete"),
        ("GET", "/models", "models", "list_models"),
        *openai_media.ROUTES,
    )

    def check_key(self, call):
        require(call.headers.get("authorization") == f"Bearer {self.key}", "Invalid API Key", "key")

    def error(self, failure):
        status, kind = ERRORS[failure.kind]
        error = {"code": status, "message": failure.message, "type": kind}
        return as_json({"error": error}, status)

    def list_models(self, _):
        data = [
            {
                "id": name,
                "object": "model",
                "created": 1,
                "owned_by": "llamacpp",
                "architecture": {"input_modalities": ["text", *model.takes.split()]},
                "meta": {"n_ctx": model.context_tokens, "n_ctx_train": 131_072},
            }
            for name, model in self.models.items()
        ]
        return as_json({"object": "list", "data": data})

    def complete(self, call):
        body = copy.deepcopy(call.body)
        videos = take_extensions(body)
        chat_completions.read(call, body, "jpeg png gif bmp")
        if videos:
            call.turns[-1].parts += videos
        self.model(call, "chat")
        check_roles([message["role"] for message in body["messages"]])
        require(isinstance(body.get("tool_choice", ""), str), "tool_choice must be a string")
        if call.schema:
            schemas.check_grammar(call.schema)
        self.check_prompt(call)
        answer = self.next_answer(call)
        whole = chat_completions.reply(call, answer)
        stream = chat_completions.stream(call, whole, self.error(Failure("overloaded")).body)
        return self.deliver(call, answer, as_json(whole), stream)


def take_extensions(body):
    """Removes what llama.cpp adds to OpenAI's types, and gives the videos."""
    videos = []
    for message in body.get("messages", []):
        if message.get("role") == "assistant":
            message.pop("reasoning_content", None)
        if message.get("role") == "user" and isinstance(message.get("content"), list):
            parts = message["content"]
            videos += [part["input_video"]["data"] for part in parts if "input_video" in part]
            message["content"] = [part for part in parts if "input_video" not in part]
    return [files.open_file(files.from_base64(data), None, "mp4 webm mov") for data in videos]


def check_roles(roles):
    roles = roles[1:] if roles[:1] == ["system"] else roles
    require(not {"system", "developer"} & set(roles), "System message must be at the beginning")
    alternates = all(one != other or one == "tool" for one, other in itertools.pairwise(roles))
    require(roles[:1] == ["user"] and alternates, "Conversation roles must alternate")
