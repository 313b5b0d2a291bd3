"""Ollama's API."""

import pydantic
from ollama import _types as types

from . import files, schemas, vectors
from .calls import Part
from .fake import Fake, Model
from .http import as_json, encode
from .script import Failure, pieces, require

STATUSES = {"invalid": 400, "overflow": 400, "key": 401, "quota": 403, "missing": 404}
STATUSES |= {"too_large": 413, "rate": 429, "overloaded": 503}
DEFAULT_CONTEXT_TOKENS = 4096
WHEN = "2026-01-01T00:00:00Z"


class Ollama(Fake):
    name = kind = "ollama"
    seeing, blind, hearing = "gemma3:4b", "llama3.2:1b", "gemma4:e2b"
    catalogue = {
        seeing: Model("image", 131_072),
        blind: Model("", 131_072),
        hearing: Model("image audio", 131_072),
        "all-minilm:22m": Model("", 512, "embed"),
    }
    routes = (
        ("POST", "/api/chat", "chat", "chat"),
        ("POST", "/api/embed", "embed", "embed"),
        ("POST", "/api/show", "models", "show_model"),
        ("GET", "/api/tags", "models", "list_models"),
    )

    # The parameters of every model's Modelfile, as `ollama show` lists them.
    modelfile = "temperature                    1"

    def check_key(self, call):
        """Ollama's cloud checks a key, and a local server needs none."""
        given = call.headers.get("authorization")
        require(given in (None, f"Bearer {self.key}"), "unauthorized", "key")

    def error(self, failure):
        overflow = "the input length exceeds the context length"
        message = overflow if failure.kind == "overflow" else failure.message
        return as_json({"error": message}, STATUSES[failure.kind])

    def list_models(self, _):
        fields = {"modified_at": WHEN, "size": 1, "digest": "0" * 64, "details": {}}
        return as_json({"models": [{"name": n, "model": n, **fields} for n in self.models]})

    def show_model(self, call):
        validate(types.ShowRequest, call.body)
        model = self.model(call)
        able = ["embedding"] if model.job == "embed" else ["completion", "tools", "thinking"]
        able += model.takes.replace("image", "vision").split()
        facts = {"general.architecture": "llama", "llama.context_length": model.context_tokens}
        shown = {"capabilities": able, "model_info": facts, "parameters": self.modelfile}
        return as_json(shown | {"details": {}})

    def embed(self, call):
        texts = validate(types.EmbedRequest, call.body).input
        self.model(call, "embed")
        call.add("user", [Part("text", t) for t in ([texts] if isinstance(texts, str) else texts)])
        self.next_answer(call)
        found = [vectors.embed(part.text) for part in call.parts()]
        return as_json({"model": call.model, "embeddings": found, "prompt_eval_count": len(found)})

    def chat(self, call):
        body, call.streams = call.body, call.body.get("stream", True)
        # The server's own types have these, and the SDK's do not.
        validate(types.ChatRequest, body, "truncate", "shift")
        options = validate(types.Options, body.get("options", {}))
        self.model(call, "chat")
        for message in body["messages"]:
            read_message(call, message)
        functions = [tool["function"] for tool in body.get("tools", [])]
        call.tools = {function["name"]: function.get("parameters") for function in functions}
        if isinstance(body.get("format"), dict):
            call.schema = body["format"]
            schemas.check_grammar(call.schema)
        try:
            self.check_prompt(call, options.num_ctx or DEFAULT_CONTEXT_TOKENS)
        except Failure as failure:
            if failure.kind != "overflow" or body.get("truncate") is False:
                raise
            # Unless told not to, Ollama drops old messages without a word.
            call.turns = call.turns[-1:]
        answer = self.next_answer(call)
        return self.deliver(call, answer, *reply(call, answer))


def validate(shape, value, *also):
    unknown = set(value) - set(shape.model_fields) - set(also)
    require(not unknown, f"unknown fields {sorted(unknown)}")
    try:
        return shape.model_validate(value)
    except pydantic.ValidationError as error:
        raise Failure("invalid", f"json: cannot unmarshal: {error}") from error


def read_message(call, message):
    images = message.get("images", [])
    validate(types.Message, message | {"images": [{"value": i} for i in images]}, "tool_call_id")
    role, text = message["role"], message.get("content", "")
    require(role in ("system", "user", "assistant", "tool"), f"invalid role {role}")
    parts = [Part("reasoning", message["thinking"])] if message.get("thinking") else []
    parts += [files.open_file(files.from_base64(i), None, "jpeg png wav mp3") for i in images]
    parts += [Part("text", text)] if text else []
    for tool in message.get("tool_calls", []):
        name, arguments = tool["function"]["name"], tool["function"]["arguments"]
        parts.append(Part("tool_call", id=tool.get("id", name), name=name, arguments=arguments))
    if role == "system":
        call.system += parts
    elif role == "tool":
        answers = message.get("tool_call_id") or message.get("tool_name", "")
        call.add("user", [Part("tool_result", text, id=answers)])
    else:
        call.add(role, parts)


def reply(call, answer):
    def line(fields, **end):
        message = {"role": "assistant", "content": "", **fields}
        return {"model": call.model, "created_at": WHEN, "message": message, "done": False, **end}

    tools = [
        {"id": tool.id, "function": {"index": n, "name": tool.name, "arguments": tool.arguments}}
        for n, tool in enumerate(answer.tool_calls)
    ]
    end = {
        "done": True,
        "done_reason": "length" if answer.finish == "length" else "stop",
        "prompt_eval_count": answer.usage.prompt,
        "prompt_eval_cached_count": answer.usage.cached,
        "eval_count": answer.usage.completion,
    }
    fields = {"content": answer.text, "thinking": answer.reasoning, "tool_calls": tools}
    whole = line({key: value for key, value in fields.items() if value}, **end)
    lines = [line({key: piece}) for key in ("thinking", "content") for piece in pieces(fields[key])]
    lines += [line({"tool_calls": [tool]}) for tool in tools]
    *events, closing, error = [
        encode(each) + b"\n" for each in [*lines, line({}, **end), {"error": "server busy"}]
    ]
    return as_json(whole), ("application/x-ndjson", events, [closing], error)
