"""Hosted services that speak Chat Completions, each with the rules of its own docs and SDK."""

import copy
import json
import re

from . import chat_completions, files
from .fake import Fake, Model, seal
from .http import as_json, sse
from .script import pieces, require

STATUSES = {"invalid": 400, "overflow": 400, "key": 401, "quota": 402, "missing": 404}
STATUSES |= {"too_large": 413, "rate": 429, "overloaded": 503}


class Service(Fake):
    """`take_extensions` removes what a service adds to OpenAI's types, and checks it."""

    kind, base_path = "openai-compatible", "/v1"
    routes = (
        ("POST", "/chat/completions", "chat", "complete"),
        ("GET", "/models", "models", "list_models"),
    )
    # The variable that the vendor's own SDK reads.
    variable = ""

    def table(self):
        return {"base_url": self.url, "api_key": self.key}

    def check_key(self, call):
        require(call.headers.get("authorization") == f"Bearer {self.key}", "Invalid key", "key")

    def error(self, failure):
        error = {"message": failure.message, "type": "invalid_request_error"}
        return as_json({"error": error}, STATUSES[failure.kind])

    def describe(self, _model):
        return {}

    def list_models(self, _):
        data = [{"id": n, "object": "model", **self.describe(m)} for n, m in self.models.items()]
        return as_json({"object": "list", "data": data})

    def complete(self, call):
        body = copy.deepcopy(call.body)
        self.model(call, "chat")
        extra = self.take_extensions(call, body) or []
        chat_completions.read(call, body, "jpeg png")
        call.turns[-1].parts += extra
        self.check_prompt(call)
        answer = self.next_answer(call)
        whole = chat_completions.reply(call, answer)
        error = json.dumps({"error": {"code": "rate_limit_exceeded", "message": "Slow down"}})
        content_type, events, closing, error = chat_completions.stream(call, whole, error.encode())
        chunks = [json.loads(event[6:]) for event in events[1:] + closing[:-1]]
        *events, last = map(sse, self.extend(chunks, whole, answer))
        return self.deliver(call, answer, None, (content_type, events, [last, closing[-1]], error))

    def extend(self, chunks, _whole, _answer):
        return chunks


def assistants(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def deltas(chunks):
    return [choice["delta"] for chunk in chunks for choice in chunk["choices"]]


class DeepSeek(Service):
    name, variable = "deepseek", "DEEPSEEK_API_KEY"
    seeing = blind = "deepseek-v4-pro"
    catalogue = {blind: Model("", 1_000_000)}

    def take_extensions(self, _call, body):
        for message in assistants(body):
            is_back = message.pop("reasoning_content", None) is not None
            problem = "The `reasoning_content` in the thinking mode must be passed back to the API."
            require(is_back or "tools" not in body, problem)
        is_free = body.get("tool_choice", "auto") in ("auto", "none")
        require(is_free, "Thinking mode does not support this tool_choice")
        kind = body.get("response_format", {}).get("type")
        require(kind != "json_schema", "This response_format type is unavailable now")


class Groq(Service):
    """Its list does not say which models see."""

    name, variable = "groq", "GROQ_API_KEY"
    base_path = "/openai/v1"
    seeing, blind = "maker/new-vision-model", "maker/new-text-model"
    catalogue = {seeing: Model("image", 131_072), blind: Model("", 131_072)}

    def describe(self, model):
        return {"context_window": model.context_tokens}

    def take_extensions(self, call, body):
        for name in ("top_k", "min_p", "logit_bias"):
            require(name not in body, f"property '{name}' is unsupported")
        for message in assistants(body):
            message.pop("reasoning", None)
        for index, message in enumerate(body["messages"]):
            is_plain = not isinstance(message.get("content"), list)
            require(
                is_plain or call.model == self.seeing, f"messages[{index}].content must be a string"
            )

    def extend(self, chunks, whole, _answer):
        for delta in deltas(chunks):
            if "reasoning_content" in delta:
                delta["reasoning"] = delta.pop("reasoning_content")
        return [*chunks[:-2], chunks[-2] | {"x_groq": {"usage": whole["usage"]}}]


class Mistral(Service):
    name, variable = "mistral", "MISTRAL_API_KEY"
    seeing = "mistral-medium-latest"
    catalogue = {seeing: Model("image", 131_072)}

    def describe(self, model):
        return {"max_context_length": model.context_tokens, "capabilities": {"vision": True}}

    def error(self, failure):
        fault = {"type": "extra_forbidden", "loc": ["body"], "msg": failure.message}
        body = {"object": "error", "message": {"detail": [fault]}, "type": "invalid_request_error"}
        return as_json(body, 422 if failure.kind == "invalid" else STATUSES[failure.kind])

    def take_extensions(self, _call, body):
        for name in ("seed", "stream_options", "max_completion_tokens", "min_p", "logit_bias"):
            require(name not in body, f"{name}: Extra inputs are not permitted")
        body.pop("random_seed", None)
        for tool in (
            tool for message in assistants(body) for tool in message.get("tool_calls", [])
        ):
            problem = (
                f"Tool call id was {tool['id']} but must be a-z, A-Z, 0-9, with a length of 9."
            )
            require(re.fullmatch("[a-zA-Z0-9]{9}", tool["id"]), problem)

    def extend(self, chunks, whole, _answer):
        for delta in deltas(chunks):
            if text := delta.pop("reasoning_content", None):
                delta["content"] = [
                    {"type": "thinking", "thinking": [{"type": "text", "text": text}]}
                ]
        return [*chunks[:-1], chunks[-1] | {"usage": whole["usage"]}]


class OpenRouter(Service):
    name, variable = "openrouter", "OPENROUTER_API_KEY"
    base_path = "/api/v1"
    seeing, watching = "anthropic/claude-sonnet-5.5", "google/gemini-3.8-flash"
    numbering, blind = "moonshotai/kimi-k2-thinking", "deepseek/deepseek-v4-pro"
    catalogue = {
        seeing: Model("image pdf"),
        watching: Model("image audio video pdf"),
        numbering: Model(),
        blind: Model(),
    }
    cost = 0.0123

    def describe(self, model):
        kinds = ["text", *model.takes.replace("pdf", "file").split()]
        return {
            "context_length": model.context_tokens,
            "architecture": {"input_modalities": kinds},
            "pricing": {"prompt": "0.000002", "completion": "0.00001"},
        }

    def error(self, failure):
        raw = json.dumps({"type": "error", "error": {"message": failure.message}})
        status, metadata = STATUSES[failure.kind], {"raw": raw, "provider_name": "A host"}
        error = {"code": status, "message": "Provider returned error", "metadata": metadata}
        return as_json({"error": error}, status)

    def take_extensions(self, call, body):
        videos = []
        for message in body["messages"]:
            message.pop("reasoning", None)
            for detail in message.pop("reasoning_details", []):
                require(detail.get("signature") == seal(detail["text"]), "Invalid `signature`")
            if isinstance(parts := message.get("content"), list):
                videos += [part["video_url"]["url"] for part in parts if "video_url" in part]
                message["content"] = [part for part in parts if "video_url" not in part]
                for part in parts:
                    if part.pop("cache_control", None):
                        part["prompt_cache_breakpoint"] = {"mode": "explicit"}
        is_forced = body.get("tool_choice", "auto") not in ("auto", "none")
        require(call.model != self.seeing or not is_forced, "forced tool use is not supported")
        return [files.from_data_url(url, "mp4 webm mov") for url in videos]

    def extend(self, chunks, _whole, answer):
        def chunk(**delta):
            return chunks[0] | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}

        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        thoughts = [
            chunk(reasoning=text, reasoning_details=[detail | {"text": text}])
            for text in pieces(answer.reasoning)
        ]
        if thoughts:
            thoughts.append(
                chunk(reasoning_details=[detail | {"signature": seal(answer.reasoning)}])
            )
        for url in answer.sources:
            citation = {"url": url, "title": "A source", "start_index": 0, "end_index": 4}
            thoughts.append(chunk(annotations=[{"type": "url_citation", "url_citation": citation}]))
        chunks[-1]["usage"] |= {"cost": self.cost, "is_byok": False}
        return thoughts + [
            c for c in chunks if not any("reasoning_content" in d for d in deltas([c]))
        ]


class AzureChat(Service):
    """A GPT-5 deployment, reached as a compatible server."""

    name, base_path = "deployments", "/openai/v1"
    seeing = "shop-assistant"
    catalogue = {seeing: Model("image", 400_000)}

    def table(self):
        return super().table() | {"kind": self.kind}

    def take_extensions(self, _call, body):
        problem = "Unsupported parameter: 'max_tokens' is not supported with this model. "
        require("max_tokens" not in body, problem + "Use 'max_completion_tokens' instead.")
