"""Google's Gemini API."""

import base64
import json
import re
import warnings

import pydantic
from google.genai import types

from . import files, schemas, vectors
from .calls import Part, Turn
from .fake import Fake, Model, seal
from .http import as_json, sse
from .script import Failure, pieces, require

ERRORS = {
    "invalid": (400, "INVALID_ARGUMENT"),
    "overflow": (400, "INVALID_ARGUMENT"),
    "key": (400, "INVALID_ARGUMENT"),
    "too_large": (400, "INVALID_ARGUMENT"),
    "quota": (402, "RESOURCE_EXHAUSTED"),
    "missing": (404, "NOT_FOUND"),
    "rate": (429, "RESOURCE_EXHAUSTED"),
    "overloaded": (503, "UNAVAILABLE"),
}
FORMATS = "jpeg png webp heic heif pdf wav mp3 aac m4a ogg flac aiff webm mp4 mov"
FOREIGN_SIGNATURE = "skip_thought_signature_validator"
RAW_SOUND = "audio/L16;codec=pcm;rate=24000"
MODEL = "/v1beta/models/(?P<model>[^/:]+)"


class Request(pydantic.BaseModel, extra="forbid"):
    contents: list[types.Content]
    systemInstruction: types.Content | None = None
    tools: list[types.Tool] = []
    toolConfig: types.ToolConfig | None = None
    generationConfig: types.GenerationConfig = types.GenerationConfig()


class EmbedRequest(types.EmbedContentConfig):
    model: str
    content: types.Content


class Gemini(Fake):
    name = kind = "gemini"
    seeing = hearing = "gemini-flash-latest"
    blind = "gemma-text-only"
    catalogue = {
        seeing: Model("image audio video pdf", 1_048_576),
        blind: Model("", 32_000),
        "gemini-3.1-flash-image": Model("image", 64_000, "image"),
        "gemini-3.8-flash-tts": Model("", 8192, "speech"),
        "gemini-3.5-transcribe": Model("audio", 98_304, "transcribe"),
        "gemini-embedding-001": Model("", 2048, "embed"),
    }
    max_request_bytes = 100_000_000
    hints_in_header = False
    routes = (
        ("POST", MODEL + ":(generateContent|streamGenerateContent)", "chat", "generate"),
        ("POST", MODEL + ":batchEmbedContents", "embed", "embed"),
        ("GET", "/v1beta/models", "models", "list_models"),
        ("GET", MODEL, "models", "show_model"),
    )

    def check_key(self, call):
        is_right = call.headers.get("x-goog-api-key") == self.key
        require(is_right, "API key not valid. Please pass a valid API key.", "key")

    def error(self, failure):
        code, status = ERRORS[failure.kind]
        error = {"code": code, "message": failure.message, "status": status, "details": []}
        if failure.kind == "overflow":
            error["message"] = "The input token count exceeds the maximum number of tokens allowed"
        if failure.kind == "key":
            kind = "type.googleapis.com/google.rpc.ErrorInfo"
            error["details"].append({"@type": kind, "reason": "API_KEY_INVALID"})
        if failure.retry_after is not None:
            kind = "type.googleapis.com/google.rpc.RetryInfo"
            error["details"].append({"@type": kind, "retryDelay": f"{failure.retry_after:g}s"})
        return as_json({"error": error}, code)

    def list_models(self, _):
        return as_json({"models": [describe(name, model) for name, model in self.models.items()]})

    def show_model(self, call):
        return as_json(describe(call.model, self.model(call)))

    def embed(self, call):
        self.model(call, "embed")
        requests = [validate(EmbedRequest, each) for each in call.body["requests"]]
        require(0 < len(requests) <= 100, "at most 100 requests can be in one batch")
        for request in requests:
            require(request.model == f"models/{call.model}", "model: unexpected name format")
            call.add("user", read_parts(request.content))
        self.next_answer(call)
        found = [{"values": vectors.embed(part.text)} for part in call.parts()]
        return as_json({"embeddings": found})

    def generate(self, call):
        call.streams = ":stream" in call.target
        require(not call.streams or "alt=sse" in call.target, "only alt=sse is served here")
        call.route = self.model(call, "chat", "image", "speech", "transcribe").job
        request = read(call)
        wanted = sorted(request.generationConfig.response_modalities or [])
        allowed = {"chat": [[], ["TEXT"]], "speech": [["AUDIO"]]}.get(call.route)
        is_allowed = wanted in (allowed or [[], ["IMAGE"], ["IMAGE", "TEXT"]])
        require(is_allowed, "The requested combination of response modalities is not supported")
        require(call.route != "speech" or not call.system, "Developer instruction is not enabled")
        require(call.turns and call.turns[-1].role == "user", "the last turn must be the user's")
        self.check_prompt(call)
        check_signatures(call)
        require(len(call.parts("image")) <= 3600, "too many images: the maximum is 3600")
        for part in call.parts("pdf"):
            require(len(part.data) <= 50e6 and files.pages(part) <= 1000, "the PDF is too large")
        answer = self.next_answer(call)
        whole = reply(answer)
        if call.route == "transcribe":
            segments = [{"audioTranscription": {"text": text}} for text in answer.text.split("\n")]
            whole["candidates"][0]["content"]["parts"] = segments
        return self.deliver(call, answer, as_json(whole), self.stream(whole))

    def stream(self, whole):
        if "candidates" not in whole:
            return "text/event-stream", [], [sse(whole, newline=b"\r\n")], b""
        parts, candidate = [], whole["candidates"][0]
        for part in candidate["content"]["parts"]:
            parts += [part | {"text": piece} for piece in pieces(part.get("text", ""))] or [part]
        chunks = [{"candidates": [{"content": {"role": "model", "parts": [p]}}]} for p in parts]
        last = candidate | {"content": {"role": "model", "parts": [{"text": ""}]}}
        chunks.append(whole | {"candidates": [last]})
        *events, closing = [sse(chunk, newline=b"\r\n") for chunk in chunks]
        return "text/event-stream", events, [closing], self.error(Failure("overloaded")).body


def describe(name, model):
    method = "embedContent" if model.job == "embed" else "generateContent"
    limits = {"inputTokenLimit": model.context_tokens, "outputTokenLimit": 8192}
    return {"name": f"models/{name}", "supportedGenerationMethods": [method], **limits}


def validate(shape, value):
    try:
        # The SDK only warns of an unknown enum value.
        with warnings.catch_warnings(action="error", category=UserWarning):
            parsed = shape.model_validate_json(json.dumps(value))
    except (pydantic.ValidationError, UserWarning) as error:
        raise Failure("invalid", f"Invalid JSON payload received. {error}") from error
    check_not_vertex_only(parsed)
    return parsed


def check_not_vertex_only(value):
    if isinstance(value, list):
        for item in value:
            check_not_vertex_only(item)
    elif isinstance(value, pydantic.BaseModel):
        for name in value.model_fields_set:
            description = type(value).model_fields[name].description or ""
            require("field is not supported in Gemini API" not in description, f"Unknown {name}")
            check_not_vertex_only(getattr(value, name))


def read(call):
    request = validate(Request, call.body)
    if request.systemInstruction:
        call.system = read_parts(request.systemInstruction)
    for content in request.contents:
        require(content.role in (None, "user", "model"), "Please use a valid role: user, model.")
        role = "assistant" if content.role == "model" else "user"
        call.turns.append(Turn(role, read_parts(content)))
    for tool in request.tools:
        for function in tool.function_declarations or []:
            require(re.fullmatch(r"[A-Za-z_][\w.:-]{0,127}", function.name), "Invalid name")
            call.tools[function.name] = function.parameters_json_schema
    config = request.generationConfig
    if config.response_json_schema is not None:
        require(config.response_mime_type == "application/json", "a schema needs its mime type")
        call.schema = config.response_json_schema
        schemas.check_gemini(call.schema)
    return request


def read_parts(content):
    require(content.parts, "contents.parts must not be empty")
    parts = [read_part(part) for part in content.parts]
    for part, given in zip(parts, content.parts, strict=True):
        part.signature = base64.urlsafe_b64encode(given.thought_signature or b"").decode()
    return parts


def read_part(part):
    if blob := part.inline_data:
        return files.open_file(blob.data, blob.mime_type, FORMATS)
    if tool := part.function_call:
        return Part("tool_call", id=tool.id or tool.name, name=tool.name, arguments=tool.args)
    if result := part.function_response:
        require(result.name, "function_response.name: Name cannot be empty")
        text = json.dumps(result.response, ensure_ascii=False)
        return Part("tool_result", text, id=result.id or result.name, name=result.name)
    require(part.text or part.thought_signature, "a part must have one initialized field")
    return Part("reasoning" if part.thought else "text", part.text or "")


def check_signatures(call):
    for turn in call.turns:
        for first in turn.of("tool_call")[:1]:
            require(first.signature, "Function call is missing a thought_signature")
            is_valid = first.signature in (FOREIGN_SIGNATURE, seal(first.name, first.arguments))
            require(is_valid, "Corrupted thought signature.")


def reply(answer):
    usage = answer.usage
    counts = {"promptTokenCount": usage.prompt, "totalTokenCount": usage.prompt + usage.completion}
    if answer.finish == "refused" and not answer.text:
        return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": counts}
    parts = [{"text": answer.reasoning, "thought": True}] if answer.reasoning else []
    parts += [{"text": answer.text}] if answer.text else []
    if answer.file:
        mime = files.sniff(answer.file).replace("application/octet-stream", RAW_SOUND)
        parts.append({"inlineData": {"mimeType": mime, "data": files.to_base64(answer.file)}})
    for index, tool in enumerate(answer.tool_calls):
        parts.append({"functionCall": {"id": tool.id, "name": tool.name, "args": tool.arguments}})
        # Of parallel calls, only the first is signed.
        if index == 0:
            parts[-1]["thoughtSignature"] = seal(tool.name, tool.arguments)
    finish = {"stop": "STOP", "length": "MAX_TOKENS", "refused": "SAFETY"}[answer.finish]
    counts |= {
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.completion - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
    return {"candidates": [candidate], "usageMetadata": counts}
