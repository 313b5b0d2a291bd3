"""The Chat Completions protocol, which OpenAI and the compatible servers share."""

import json

from openai.types.chat import completion_create_params as params

from . import files
from .calls import Part
from .fake import parse
from .http import sse
from .script import pieces, require
from .typed import conform

STOPS = {"stop": "stop", "tools": "tool_calls", "length": "length", "refused": "content_filter"}


def read(call, body, image_formats):
    call.streams = body.get("stream", False)
    shapes = params.CompletionCreateParamsNonStreaming, params.CompletionCreateParamsStreaming
    conform(body, shapes[call.streams])
    require(call.streams or "stream_options" not in body, "stream_options needs stream")
    require(body.get("tools") != [], "tools: empty array")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    for message in body["messages"]:
        role, parts = message["role"], read_content(message.get("content"), image_formats)
        for tool in message.get("tool_calls", []):
            name, arguments = tool["function"]["name"], parse(tool["function"]["arguments"])
            parts.append(Part("tool_call", id=tool["id"], name=name, arguments=arguments))
        require(parts, "a message must have content")
        if role in ("system", "developer"):
            call.system += parts
        elif role == "tool":
            text = "".join(part.text for part in parts)
            call.add("user", [Part("tool_result", text, id=message["tool_call_id"])])
        else:
            call.add(role, parts)
    functions = [tool["function"] for tool in body.get("tools", [])]
    call.tools = {function["name"]: function.get("parameters") for function in functions}
    call.schema = body.get("response_format", {}).get("json_schema", {}).get("schema")


def read_content(content, image_formats):
    if isinstance(content, str):
        return [Part("text", content)]
    return [read_part(part, image_formats) for part in content or []]


def read_part(part, image_formats):
    inner = part[part["type"]]
    match part["type"]:
        case "image_url":
            return files.from_data_url(inner["url"], image_formats)
        case "input_audio":
            return files.open_file(files.from_base64(inner["data"]), inner["format"], "wav mp3")
        case "file":
            return files.from_data_url(inner["file_data"], "pdf")
    return Part("text", inner, is_marked="prompt_cache_breakpoint" in part)


def reply(call, answer):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.tool_calls:
        message["tool_calls"] = [
            {
                "id": tool.id,
                "type": "function",
                "function": {"name": tool.name, "arguments": json.dumps(tool.arguments)},
            }
            for tool in answer.tool_calls
        ]
    if answer.file:
        sound = {"data": files.to_base64(answer.file), "transcript": answer.text}
        message |= {"content": None, "audio": {"id": "audio_1", "expires_at": 1, **sound}}
    usage = answer.usage
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": call.model,
        "choices": [{"index": 0, "message": message, "finish_reason": STOPS[answer.stop]}],
        "usage": {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.completion,
            "total_tokens": usage.prompt + usage.completion,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
        },
    }


def stream(call, whole, error):
    def chunk(choices, **more):
        head = {key: whole[key] for key in ("id", "created", "model")}
        return sse({**head, "object": "chat.completion.chunk", "choices": choices, **more})

    def delta(fields, finish=None):
        return chunk([{"index": 0, "delta": fields, "finish_reason": finish}])

    choice = whole["choices"][0]
    message, deltas = choice["message"], [{"role": "assistant", "content": ""}]
    for field in ("reasoning_content", "content"):
        deltas += [{field: piece} for piece in pieces(message.get(field) or "")]
    for index, tool in enumerate(message.get("tool_calls", [])):
        function = tool["function"]
        parts = [tool | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in pieces(function["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    closing = [delta({}, choice["finish_reason"])]
    if call.body.get("stream_options", {}).get("include_usage"):
        closing.append(chunk([], usage=whole["usage"]))
    events = [b": ping\n\n", *map(delta, deltas)]
    return "text/event-stream", events, [*closing, b"data: [DONE]\n\n"], b"data: %s\n\n" % error
