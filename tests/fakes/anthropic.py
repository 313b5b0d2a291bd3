"""Anthropic's Messages API."""

import json
import re

from anthropic.types import message_create_params as params

from . import claude, files, schemas
from .calls import Part
from .fake import Fake, Model
from .http import as_json, sse
from .script import pieces, require
from .typed import conform

ERRORS = {
    "invalid": (400, "invalid_request_error"),
    "overflow": (400, "invalid_request_error"),
    "key": (401, "authentication_error"),
    "quota": (402, "billing_error"),
    "missing": (404, "not_found_error"),
    "too_large": (413, "request_too_large"),
    "rate": (429, "rate_limit_error"),
    "overloaded": (529, "overloaded_error"),
}
STOPS = {"stop": "end_turn", "tools": "tool_use", "length": "max_tokens", "refused": "refusal"}
MAX_OUTPUT_TOKENS = 64_000


class Anthropic(Fake):
    name = kind = "anthropic"
    seeing, blind = "claude-sonnet-5-5", "claude-text-only"
    catalogue = {seeing: Model("image pdf"), blind: Model()}
    max_request_bytes = 32_000_000
    routes = (
        ("POST", "/v1/messages", "chat", "chat"),
        ("GET", "/v1/models", "models", "list_models"),
        ("GET", "/v1/models/(?P<model>[^/]+)", "models", "show_model"),
    )

    def __init__(self):
        super().__init__()
        self.thoughts = claude.Thoughts()

    def check_key(self, call):
        given = call.headers.get("x-api-key") or call.headers.get("authorization")
        require(given in (self.key, f"Bearer {self.key}"), "invalid x-api-key", "key")
        is_known = call.headers.get("anthropic-version") in ("2023-06-01", "2026-10-21")
        require(is_known, "anthropic-version: header is required")

    def error(self, failure):
        status, kind = ERRORS[failure.kind]
        message = "prompt is too long: " * (failure.kind == "overflow") + failure.message
        error = {"type": kind, "message": message}
        return as_json({"type": "error", "error": error, "request_id": "req_1"}, status)

    def list_models(self, _):
        data = [describe(name, model) for name, model in self.models.items()]
        ends = {"first_id": data[0]["id"], "last_id": data[-1]["id"]}
        return as_json({"data": data, "has_more": False, **ends})

    def show_model(self, call):
        return as_json(describe(call.model, self.model(call)))

    def chat(self, call):
        self.read(call)
        self.model(call)
        claude.check_turns(call)
        self.check_prompt(call)
        self.thoughts.check(call)
        check_files(call)
        answer = self.next_answer(call)
        message = reply(call, answer, self.thoughts.sign(call, answer))
        return self.deliver(call, answer, as_json(message), stream(message))

    def read(self, call):
        body, call.streams = call.body, call.body.get("stream", False)
        shapes = params.MessageCreateParamsNonStreaming, params.MessageCreateParamsStreaming
        # The SDK has the current version's fields, and these are only the first one's.
        sampling = {"temperature", "top_p", "top_k"} & set(body)
        if call.headers["anthropic-version"] == "2023-06-01":
            require(
                not sampling or "-4-5" in call.model, "`temperature` is deprecated for this model"
            )
            body = {name: value for name, value in body.items() if name not in sampling}
        conform(body, shapes[call.streams])
        require(1 <= body["max_tokens"] <= MAX_OUTPUT_TOKENS, "max_tokens: out of range")
        call.system = read_content(body.get("system", []))
        for message in body["messages"]:
            require(message["role"] != "system", "use the top-level `system` parameter")
            require(message["content"], "all messages must have non-empty content")
            call.add(message["role"], read_content(message["content"]))
        for tool in body.get("tools", []):
            require(re.fullmatch(r"[\w-]{1,128}", tool["name"], re.ASCII), "tools: invalid name")
            require(tool["input_schema"].get("type") == "object", "input_schema.type: required")
            call.tools[tool["name"]] = tool["input_schema"]
        require(call.tools or "tool_choice" not in body, "tool_choice needs tools")
        is_forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        is_refused = is_forced and call.model.endswith("-5-5")
        require(not is_refused, "tool_choice: forced tool use is not supported by this model")
        if wanted := body.get("output_config", {}).get("format"):
            call.schema = wanted["schema"]
            schemas.check_claude(call.schema)


def describe(name, model):
    def support(is_supported=True, *inner):
        return {"supported": is_supported} | {each: {"supported": True} for each in inner}

    plain = ("async_tools", "batch", "citations", "code_execution", "context_management")
    thinking = ("adaptive", "between_tools", "disabled", "enabled")
    capabilities = {each: support() for each in (*plain, "structured_outputs")} | {
        "image_input": support("image" in model.takes),
        "pdf_input": support("pdf" in model.takes),
        "effort": support(True, "low", "medium", "high", "max"),
        "server_tools": support(True, "code_execution", "web_search"),
        "thinking": {"supported": True, "types": {each: support() for each in thinking}},
    }
    return {
        "type": "model",
        "id": name,
        "display_name": name,
        "created_at": "2026-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": model.context_tokens,
        "max_tokens": MAX_OUTPUT_TOKENS,
        "capabilities": capabilities,
    }


def read_content(content):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    parts = [read_block(block) for block in blocks]
    for part, block in zip(parts, blocks, strict=True):
        part.is_marked = "cache_control" in block
    return parts


def read_block(block):
    match block["type"]:
        case "text":
            return Part("text", block["text"])
        case "image" | "document":
            source = block["source"]
            require(source["type"] == "base64", "the source cannot be fetched")
            data = files.from_base64(source["data"])
            return files.open_file(data, source["media_type"], "jpeg png webp gif pdf")
        case "thinking":
            return Part("reasoning", block["thinking"], signature=block["signature"])
        case "tool_use":
            require(re.fullmatch(r"[\w-]+", block["id"], re.ASCII), "tool_use.id: bad pattern")
            return Part("tool_call", id=block["id"], name=block["name"], arguments=block["input"])
        case "tool_result":
            content = block.get("content") or []
            require(content or not block.get("is_error"), "an error result cannot be empty")
            text = "".join(part.text for part in read_content(content))
            return Part("tool_result", text, id=block["tool_use_id"])
    require(False, f"no {block['type']} block was given out")


def check_files(call):
    images = call.parts("image")
    require(len(images) <= 100, "too many images: the maximum is 100")
    for image in images:
        require(len(image.data) * 4 / 3 <= 10_000_000, "image exceeds 10 MB maximum")
        side = 8000 if len(images) <= 20 else 2000
        require(max(files.size(image)) <= side, f"image dimensions exceed {side} pixels")
    pages = sum(map(files.pages, call.parts("pdf")))
    require(pages <= 100, "A maximum of 100 PDF pages may be provided")


def reply(call, answer, signature):
    blocks, usage = [], answer.usage
    if answer.reasoning:
        blocks.append({"type": "thinking", "thinking": answer.reasoning, "signature": signature})
    if answer.text:
        blocks.append({"type": "text", "text": answer.text})
    for tool in answer.tool_calls:
        blocks.append(
            {"type": "tool_use", "id": tool.id, "name": tool.name, "input": tool.arguments}
        )
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": blocks,
        "stop_reason": STOPS[answer.stop],
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.uncached,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.written,
            "output_tokens": usage.completion,
        },
    }


def stream(message):
    def event(name, **fields):
        return sse({"type": name, **fields}, name)

    usage = message["usage"]
    start = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [event("message_start", message=start), event("ping")]
    for index, block in enumerate(message["content"]):
        empty, deltas = split(block)
        events.append(event("content_block_start", index=index, content_block=block | empty))
        events += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
        events.append(event("content_block_stop", index=index))
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    closing = [
        event("message_delta", delta=stop, usage={"output_tokens": usage["output_tokens"]}),
        event("message_stop"),
    ]
    error = event("error", error={"type": "overloaded_error", "message": "Overloaded"})
    return "text/event-stream", events, closing, error


def split(block):
    """What a block's start leaves empty, and the deltas that fill it."""

    def deltas(kind, field, text):
        return [{"type": kind, field: piece} for piece in pieces(text)]

    if block["type"] == "text":
        return {"text": ""}, deltas("text_delta", "text", block["text"])
    if block["type"] == "tool_use":
        return {"input": {}}, deltas("input_json_delta", "partial_json", json.dumps(block["input"]))
    signature = {"type": "signature_delta", "signature": block["signature"]}
    thinking = deltas("thinking_delta", "thinking", block["thinking"])
    return {"thinking": "", "signature": ""}, [*thinking, signature]
