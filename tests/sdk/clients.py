"""One small tool loop in each vendor's SDK, and what the SDK made of the reply."""

import json
from dataclasses import dataclass

import anthropic
import botocore.config
import botocore.session
import ollama
import openai
from google import genai

import fakes

PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "weather", "description": "The weather", "parameters": PARAMETERS}


@dataclass
class Read:
    text: str
    reasoning: str
    arguments: list[dict]
    # All prompt tokens, and all reply tokens.
    tokens: tuple[int, int]
    # The reply and its tools' results, as the next request would hold them.
    replay: list


def anthropic_client(fake):
    return anthropic.Anthropic(
        base_url=fake.url, api_key=fake.key, max_retries=0, _strict_response_validation=True
    )


def openai_client(fake):
    return openai.OpenAI(
        base_url=fake.url, api_key=fake.key, max_retries=0, _strict_response_validation=True
    )


def gemini_client(fake):
    options = {"base_url": fake.url, "api_version": "v1beta"}
    return genai.Client(vertexai=False, api_key=fake.key, http_options=options)


def ollama_client(fake):
    return ollama.Client(fake.url, headers={"authorization": f"Bearer {fake.key}"})


def bedrock_client(fake, secret=None):
    return botocore.session.get_session().create_client(
        "bedrock-runtime",
        region_name=fake.region,
        endpoint_url=fake.url,
        aws_access_key_id=fake.credentials.access_key,
        aws_secret_access_key=secret or fake.credentials.secret_key,
        config=botocore.config.Config(retries={"total_max_attempts": 1}),
    )


def ask_anthropic(fake, streams, replay):
    request = {
        "model": fake.seeing,
        "max_tokens": 100,
        "messages": [{"role": "user", "content": "Hi"}, *replay],
        "tools": [{"name": "weather", "input_schema": PARAMETERS}],
    }
    if streams:
        with anthropic_client(fake).messages.stream(**request) as stream:
            message = stream.get_final_message()
    else:
        message = anthropic_client(fake).messages.create(**request)
    blocks = [block.model_dump(exclude_none=True) for block in message.content]
    uses, usage = [block for block in blocks if "input" in block], message.usage
    results = [{"type": "tool_result", "tool_use_id": use["id"], "content": "ok"} for use in uses]
    prompt = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    return Read(
        "".join(block.get("text", "") for block in blocks),
        "".join(block.get("thinking", "") for block in blocks),
        [use["input"] for use in uses],
        (prompt, usage.output_tokens),
        [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}],
    )


def ask_openai(fake, streams, replay):
    request = {
        "model": fake.seeing,
        "input": [{"role": "user", "content": "Hi"}, *replay],
        "tools": [{"type": "function", "strict": False, **FUNCTION}],
        "include": ["reasoning.encrypted_content"],
        "store": False,
    }
    if streams:
        with openai_client(fake).responses.stream(**request) as stream:
            shown = "".join(e.delta for e in stream if e.type == "response.output_text.delta")
            response = stream.get_final_response()
        assert shown == response.output_text
    else:
        response = openai_client(fake).responses.create(**request)
    items = [item.to_dict(exclude_none=True) for item in response.output]
    calls = [item for item in items if "call_id" in item]
    results = [
        {"type": "function_call_output", "call_id": call["call_id"], "output": "ok"}
        for call in calls
    ]
    return Read(
        response.output_text,
        "".join(part["text"] for item in items for part in item.get("summary", [])),
        [json.loads(call["arguments"]) for call in calls],
        (response.usage.input_tokens, response.usage.output_tokens),
        items + results,
    )


def ask_compatible(fake, streams, replay):
    request = {
        "model": fake.seeing,
        "messages": [{"role": "user", "content": "Hi"}, *replay],
        "tools": [{"type": "function", "function": FUNCTION}],
    }
    completions = openai_client(fake).chat.completions
    if streams:
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        options = {"include_usage": True}
        for chunk in completions.create(**request, stream=True, stream_options=options):
            state.handle_chunk(chunk)
        whole = state.get_final_completion()
    else:
        whole = completions.create(**request)
    message = whole.choices[0].message
    keep = {"id": True, "type": True, "function": {"name", "arguments"}}
    calls = [call.model_dump(include=keep) for call in message.tool_calls or []]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]
    return Read(
        message.content,
        getattr(message, "reasoning_content", ""),
        [json.loads(call["function"]["arguments"]) for call in calls],
        (whole.usage.prompt_tokens, whole.usage.completion_tokens),
        [{"role": "assistant", "content": message.content, "tool_calls": calls}, *results],
    )


def ask_gemini(fake, streams, replay):
    declared = {"name": "weather", "parameters_json_schema": PARAMETERS}
    request = {
        "model": fake.seeing,
        "contents": [{"role": "user", "parts": [{"text": "Hi"}]}, *replay],
        "config": {"tools": [{"function_declarations": [declared]}]},
    }
    with gemini_client(fake) as client:
        if streams:
            chunks = list(client.models.generate_content_stream(**request))
        else:
            chunks = [client.models.generate_content(**request)]
    parts = [part for chunk in chunks for part in chunk.parts if part.text != ""]
    calls = [part.function_call for part in parts if part.function_call]
    results = [
        {"function_response": {"id": call.id, "name": call.name, "response": {"output": "ok"}}}
        for call in calls
    ]
    usage = chunks[-1].usage_metadata
    return Read(
        "".join(part.text or "" for part in parts if not part.thought),
        "".join(part.text for part in parts if part.thought),
        [call.args for call in calls],
        (usage.prompt_token_count, usage.candidates_token_count + usage.thoughts_token_count),
        [{"role": "model", "parts": parts}, {"role": "user", "parts": results}],
    )


def ask_ollama(fake, streams, replay):
    messages = [{"role": "user", "content": "Hi"}, *replay]
    tools = [{"type": "function", "function": FUNCTION}]
    reply = ollama_client(fake).chat(fake.seeing, messages, tools=tools, stream=streams)
    chunks = list(reply) if streams else [reply]
    calls = [call for chunk in chunks for call in chunk.message.tool_calls or []]
    results = [{"role": "tool", "tool_name": call.function.name, "content": "ok"} for call in calls]
    return Read(
        "".join(chunk.message.content for chunk in chunks),
        "".join(chunk.message.thinking or "" for chunk in chunks),
        [call.function.arguments for call in calls],
        (chunks[-1].prompt_eval_count, chunks[-1].eval_count),
        [{"role": "assistant", "tool_calls": calls}, *results],
    )


def ask_bedrock(fake, streams, replay):
    spec = {"name": "weather", "inputSchema": {"json": PARAMETERS}}
    request = {
        "modelId": fake.seeing,
        "messages": [{"role": "user", "content": [{"text": "Hi"}]}, *replay],
        "toolConfig": {"tools": [{"toolSpec": spec}]},
    }
    if streams:
        blocks, usage = join_converse(bedrock_client(fake).converse_stream(**request)["stream"])
    else:
        whole = bedrock_client(fake).converse(**request)
        blocks, usage = whole["output"]["message"]["content"], whole["usage"]
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    thoughts = [b["reasoningContent"]["reasoningText"] for b in blocks if "reasoningContent" in b]
    results = [
        {"toolResult": {"toolUseId": use["toolUseId"], "content": [{"text": "ok"}]}} for use in uses
    ]
    prompt = usage["inputTokens"] + usage["cacheReadInputTokens"] + usage["cacheWriteInputTokens"]
    return Read(
        "".join(block.get("text", "") for block in blocks),
        "".join(thought["text"] for thought in thoughts),
        [use["input"] for use in uses],
        (prompt, usage["outputTokens"]),
        [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}],
    )


def join_converse(events):
    """botocore parses the events, and leaves joining them to its caller."""
    blocks, fields, usage = [], {}, None
    for event in events:
        ((name, value),) = event.items()
        given = value.get("start") or value.get("delta") or {}
        for key, more in (given.get("toolUse") or given.get("reasoningContent") or given).items():
            fields[key] = fields.get(key, "") + more
        if name == "contentBlockStop":
            if "input" in fields:
                fields = {"toolUse": fields | {"input": json.loads(fields["input"])}}
            elif "signature" in fields:
                fields = {"reasoningContent": {"reasoningText": fields}}
            blocks, fields = [*blocks, fields], {}
        usage = value.get("usage", usage)
    return blocks, usage


def ask(fake, streams=False, replay=()):
    return {
        fakes.Anthropic: ask_anthropic,
        fakes.OpenAi: ask_openai,
        fakes.Compatible: ask_compatible,
        fakes.Gemini: ask_gemini,
        fakes.Ollama: ask_ollama,
        fakes.Bedrock: ask_bedrock,
    }[type(fake)](fake, streams, replay)
