"""OpenAI's Responses protocol."""

import itertools
import json

from openai.types.responses import response_create_params as params

from . import files, schemas
from .calls import Part
from .fake import parse, seal
from .http import sse
from .script import pieces, require
from .typed import conform


def read(call):
    body, call.streams = call.body, call.body.get("stream", False)
    shapes = params.ResponseCreateParamsNonStreaming, params.ResponseCreateParamsStreaming
    conform(body, shapes[call.streams])
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens: expected at least 16")
    takes_sampling = body.get("reasoning", {}).get("effort") == "none"
    require(takes_sampling or "temperature" not in body, "Unsupported parameter: 'temperature'")
    if body.get("instructions"):
        call.system.append(Part("text", body["instructions"]))
    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    for item, following in itertools.zip_longest(items, items[1:], fillvalue={}):
        read_item(call, item, following)
    for tool in body.get("tools", []):
        call.tools[tool["name"]] = tool["parameters"]
        if tool["strict"]:
            schemas.check_openai_strict(tool["parameters"])
    wanted = body.get("text", {}).get("format", {})
    call.schema = wanted.get("schema")
    if wanted.get("strict"):
        schemas.check_openai_strict(call.schema)


def read_item(call, item, following):
    match item.get("type", "message"):
        case "message" if item["role"] in ("system", "developer"):
            call.system += read_content(item)
        case "message":
            call.add(item["role"], read_content(item))
        case "reasoning":
            sealed = item.get("encrypted_content")
            require(sealed, f"Item with id '{item['id']}' not found. Items are not persisted")
            require(sealed == seal(item["id"]), "The encrypted content could not be verified")
            is_followed = following.get("type") == "function_call"
            is_followed |= following.get("role") == "assistant"
            require(is_followed, "'reasoning' was provided without its required following item")
            text = "".join(summary["text"] for summary in item["summary"])
            call.add("assistant", [Part("reasoning", text, signature=sealed)])
        case "function_call":
            require(len(item["call_id"]) <= 64, "call_id: string too long")
            is_owed = item.get("id", "").endswith("_reasoned")
            has_reasoning = bool(call.turns and call.turns[-1].of("reasoning"))
            require(has_reasoning or not is_owed, "missing the required 'reasoning' item")
            fields = {"id": item["call_id"], "name": item["name"]}
            call.add("assistant", [Part("tool_call", arguments=parse(item["arguments"]), **fields)])
        case "function_call_output":
            text = item["output"]
            text = text if isinstance(text, str) else "".join(part["text"] for part in text)
            call.add("user", [Part("tool_result", text, id=item.get("call_id", ""))])
        case other:
            require(False, f"no {other} item was given out")


def read_content(item):
    if isinstance(item["content"], str):
        return [Part("text", item["content"])]
    parts = []
    for given in item["content"]:
        is_input = given["type"].startswith("input_")
        require(is_input != (item["role"] == "assistant"), f"Invalid value: '{given['type']}'")
        if given["type"] == "input_image":
            parts.append(files.from_data_url(given["image_url"], "jpeg png webp gif"))
        elif given["type"] == "input_file":
            require(given.get("filename"), "Missing required parameter: 'filename'")
            parts.append(files.from_data_url(given["file_data"], "pdf"))
        else:
            parts.append(Part("text", given["text"]))
        parts[-1].is_marked = "prompt_cache_breakpoint" in given
    return parts


def reply(call, answer):
    output, usage, serial = [], answer.usage, seal(call.time)[:8]
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        output.append({"type": "reasoning", "id": f"rs_{serial}", "summary": summary})
        if "reasoning.encrypted_content" in call.body.get("include", []):
            output[0]["encrypted_content"] = seal(output[0]["id"])
    for phase, text in [("commentary", answer.commentary), ("final_answer", answer.text)]:
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            fields = {"role": "assistant", "status": "completed", "content": content}
            output.append(
                {"type": "message", "id": f"msg_{serial}{phase}", "phase": phase, **fields}
            )
    for tool in answer.tool_calls:
        fields = {"call_id": tool.id, "name": tool.name, "arguments": json.dumps(tool.arguments)}
        item_id = f"fc_{tool.id}" + "_reasoned" * bool(answer.reasoning)
        output.append({"type": "function_call", "id": item_id, "status": "completed", **fields})
    reason = {"length": "max_output_tokens", "refused": "content_filter"}.get(answer.finish)
    cache = {"cached_tokens": usage.cached, "cache_write_tokens": usage.written}
    return {
        "id": f"resp_{serial}",
        "object": "response",
        "created_at": 1,
        "model": call.model,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.prompt,
            "input_tokens_details": cache,
            "output_tokens": usage.completion,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.prompt + usage.completion,
        },
    }


def stream(whole):
    events, numbers = [], itertools.count()

    def event(name, **fields):
        name = f"response.{name}"
        return sse({"type": name, "sequence_number": next(numbers), **fields}, name)

    begun = whole | {"status": "in_progress", "output": [], "usage": None}
    events.append(event("created", response=begun | {"incomplete_details": None}))
    for index, item in enumerate(whole["output"]):
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}
        start = item | empty.get(item["type"], {"summary": [], "encrypted_content": None})
        events.append(event("output_item.added", output_index=index, item=start))
        place = {"output_index": index, "item_id": item["id"]}
        for piece in pieces(item.get("arguments", "")):
            events.append(event("function_call_arguments.delta", delta=piece, **place))
        for part in item.get("content", []):
            place["content_index"] = 0
            events.append(event("content_part.added", part=part | {"text": ""}, **place))
            for piece in pieces(part["text"]):
                events.append(event("output_text.delta", delta=piece, logprobs=[], **place))
            events.append(event("output_text.done", text=part["text"], logprobs=[], **place))
            events.append(event("content_part.done", part=part, **place))
        events.append(event("output_item.done", output_index=index, item=item))
    closing = [event(whole["status"], response=whole)]
    failure = {"status": "failed", "error": {"code": "server_error", "message": "Overloaded"}}
    return "text/event-stream", events, closing, event("failed", response=begun | failure)
