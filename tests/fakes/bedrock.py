"""Amazon Bedrock's Converse, ConverseStream and InvokeModel."""

import itertools
import json
import re

from botocore.credentials import Credentials

from . import aws, claude, files, schemas
from .calls import Part, Turn
from .fake import Fake, Model, parse
from .http import as_json
from .script import pieces, require

ERRORS = {
    "invalid": (400, "ValidationException"),
    "overflow": (400, "ValidationException"),
    "too_large": (400, "ValidationException"),
    "quota": (400, "ServiceQuotaExceededException"),
    "key": (403, "AccessDeniedException"),
    "missing": (404, "ResourceNotFoundException"),
    "rate": (429, "ThrottlingException"),
    "overloaded": (503, "ServiceUnavailableException"),
}
STOPS = {"stop": "end_turn", "tools": "tool_use", "length": "max_tokens"}
STOPS |= {"refused": "content_filtered"}
IMAGE_FIELDS = {"prompt", "negative_prompt", "aspect_ratio", "mode", "output_format", "seed"}


class Bedrock(Fake):
    name = kind = "bedrock"
    seeing, blind = "global.anthropic.claude-sonnet-5-5", "amazon.nova-micro-v1:0"
    watching, hearing = "amazon.nova-2-lite-v1:0", "mistral.voxtral-small-24b-2507"
    catalogue = {
        seeing: Model("image pdf", 1_000_000),
        blind: Model("", 128_000),
        watching: Model("image video pdf", 1_000_000),
        hearing: Model("audio", 32_000),
        "stability.stable-image-core-v1:1": Model(job="image"),
    }
    max_request_bytes = 20_000_000
    region = "eu-west-1"
    credentials = Credentials("AKIDTEST", "test/secret+4f9a")
    routes = (
        ("POST", "/model/(?P<model>[^/]+)/converse(-stream)?", "chat", "converse"),
        ("POST", "/model/(?P<model>[^/]+)/invoke", "image", "invoke"),
    )

    def __init__(self):
        super().__init__()
        self.thoughts = claude.Thoughts()

    def table(self):
        return super().table() | {"region": self.region}

    def check_key(self, call):
        given = call.headers.get("authorization", "")
        if given.startswith("Bearer "):
            require(given == f"Bearer {self.key}", "Authentication failed", "key")
        else:
            aws.check_signature(call, self.origin, self.credentials, self.region)

    def error(self, failure):
        status, name = ERRORS[failure.kind]
        overflow = "Input is too long for requested model."
        message = overflow if failure.kind == "overflow" else failure.message
        return as_json({"message": message}, status, {"x-amzn-ErrorType": name})

    def invoke(self, call):
        self.model(call, "image")
        require(set(call.body) <= IMAGE_FIELDS, "Malformed input request")
        require(0 < len(call.body.get("prompt", "")) <= 10_000, "prompt: 1 to 10000 characters")
        call.add("user", [Part("text", call.body["prompt"])])
        answer = self.next_answer(call)
        if answer.finish == "refused":
            return as_json({"finish_reasons": ["Filter reason: prompt"]})
        images = [files.to_base64(answer.file)]
        return as_json({"seeds": [1], "finish_reasons": [None], "images": images})

    def converse(self, call):
        call.streams = call.target.endswith("-stream")
        self.model(call, "chat")
        read(call)
        claude.check_turns(call)
        alternates = all(a.role != b.role for a, b in itertools.pairwise(call.turns))
        require(alternates, "A conversation must alternate between user and assistant roles")
        require(call.tools or not call.parts("tool_call"), "The toolConfig field must be defined")
        caches = "claude" in call.model or "nova" in call.model
        is_marked = any(part.is_marked for part in call.parts())
        require(caches or not is_marked, "This model does not support prompt caching")
        for turn in call.turns if "nova" in call.model else []:
            has_point = any(part.is_marked for part in turn.parts)
            has_tool = turn.of("tool_call") or turn.of("tool_result")
            require(not (has_point and has_tool), "extraneous key [cachePoint] is not permitted")
        is_forced = {"any", "tool"} & set(call.body.get("toolConfig", {}).get("toolChoice", {}))
        require(not (is_forced and call.model.endswith("-5-5")), "forced tool use is not supported")
        self.check_prompt(call)
        if "claude" in call.model:
            self.thoughts.check(call)
        check_files(call)
        answer = self.next_answer(call)
        whole = reply(answer, self.thoughts.sign(call, answer))
        return self.deliver(call, answer, as_json(whole), stream(whole))


def read(call):
    name = "ConverseStreamRequest" if call.streams else "ConverseRequest"
    require("modelId" not in call.body, "modelId belongs in the path")
    body = aws.validate(call.body | {"modelId": call.model}, name)
    call.system = read_content(body.get("system", []))
    for message in body.get("messages", []):
        require(message["content"], "The content field in the Message object is empty")
        call.turns.append(Turn(message["role"], read_content(message["content"])))
    for tool in body.get("toolConfig", {}).get("tools", []):
        if spec := tool.get("toolSpec"):
            call.tools[spec["name"]] = spec["inputSchema"]["json"]
            require(call.tools[spec["name"]].get("type") == "object", "inputSchema: not an object")
    if wanted := body.get("outputConfig", {}).get("textFormat"):
        require("nova" not in call.model, "This model doesn't support the outputConfig field")
        call.schema = parse(wanted["structure"]["jsonSchema"]["schema"])
        schemas.check_claude(call.schema)


def read_content(blocks):
    parts = []
    for block in blocks:
        ((kind, value),) = block.items()
        if kind == "cachePoint":
            require(parts, "There is nothing available to cache")
            parts[-1].is_marked = True
        else:
            parts.append(read_block(kind, value))
    return parts


def read_block(kind, value):
    match kind:
        case "text":
            return Part("text", value)
        case "image" | "document" | "audio" | "video":
            declared = value["format"]
            part = files.open_file(value["source"]["bytes"], f"{kind}/{declared}", declared)
            part.name = value.get("name", "")
            return part
        case "toolUse":
            require(isinstance(value["input"], dict), "toolUse.input must be a JSON object")
            fields = {"id": value["toolUseId"], "name": value["name"]}
            return Part("tool_call", arguments=value["input"], **fields)
        case "toolResult":
            texts = [block.get("text", json.dumps(block.get("json"))) for block in value["content"]]
            require(all(text.strip() for text in texts), "The text field is blank")
            return Part("tool_result", "".join(texts), id=value["toolUseId"])
        case "reasoningContent":
            thought = value.get("reasoningText", {"text": ""})
            return Part("reasoning", thought["text"], signature=thought.get("signature", ""))
    require(False, f"no {kind} block was given out")


def check_files(call):
    images, documents = call.parts("image"), call.parts("pdf")
    require(len(images) <= 20, "too many images: the maximum is 20")
    for image in images:
        require(len(image.data) <= 3_750_000, "image exceeds 3.75 MB maximum")
        require(max(files.size(image)) <= 8000, "image dimensions exceed 8000 pixels")
    require(len(documents) <= 5, "You can't include more than 5 documents")
    names = [document.name for document in documents]
    require(len(names) == len(set(names)), "Messages can't contain duplicate document names")
    for document in documents:
        is_plain = re.fullmatch(r"[A-Za-z0-9()\[\] -]+", document.name)
        require(is_plain and "  " not in document.name, "The document name is not allowed")
        require(len(document.data) <= 4_500_000, "The maximum document size is 4.5 MB")
    for turn in call.turns:
        require(turn.of("text") or not turn.of("pdf"), "A text block must go with a document")


def reply(answer, signature):
    blocks, usage = [], answer.usage
    if answer.reasoning:
        thought = {"text": answer.reasoning, "signature": signature}
        blocks.append({"reasoningContent": {"reasoningText": thought}})
    if answer.text:
        blocks.append({"text": answer.text})
    for tool in answer.tool_calls:
        use = {"toolUseId": tool.id, "name": tool.name, "input": tool.arguments}
        blocks.append({"toolUse": use})
    return {
        "output": {"message": {"role": "assistant", "content": blocks}},
        "stopReason": STOPS[answer.stop],
        "usage": {
            "inputTokens": usage.uncached,
            "outputTokens": usage.completion,
            "totalTokens": usage.prompt + usage.completion,
            "cacheReadInputTokens": usage.cached,
            "cacheWriteInputTokens": usage.written,
        },
        "metrics": {"latencyMs": 1},
    }


def stream(whole):
    events = [aws.frame("messageStart", {"role": "assistant"})]
    for index, block in enumerate(whole["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            events.append(aws.frame("contentBlockStart", place | {"start": start}))
            deltas = [{"toolUse": {"input": piece}} for piece in pieces(json.dumps(use["input"]))]
        elif "text" in block:
            deltas = [{"text": piece} for piece in pieces(block["text"])]
        else:
            thought = block["reasoningContent"]["reasoningText"]
            deltas = [{"reasoningContent": {"text": piece}} for piece in pieces(thought["text"])]
            deltas.append({"reasoningContent": {"signature": thought["signature"]}})
        events += [aws.frame("contentBlockDelta", place | {"delta": delta}) for delta in deltas]
        events.append(aws.frame("contentBlockStop", place))
    closing = [
        aws.frame("messageStop", {"stopReason": whole["stopReason"]}),
        aws.frame("metadata", {"usage": whole["usage"], "metrics": whole["metrics"]}),
    ]
    error = aws.frame("serviceUnavailableException", {"message": "Overloaded"}, "exception")
    return "application/vnd.amazon.eventstream", events, closing, error
