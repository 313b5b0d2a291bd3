"""Anthropic's protocol: its events, its errors and its counting."""

import anthropic
import pytest
from anthropic.types import RawMessageStreamEvent
from pydantic import TypeAdapter

from fakes import Answer, ToolCall
from server.running import events, said

ASKING = {"model": "default", "max_tokens": 500, "messages": said("Weather?")}


def client(app, key=None):
    return anthropic.Anthropic(base_url=app.server.url, api_key=key or app.key, max_retries=0)


def test_thinking_comes_only_when_it_is_asked_for(app, upstream):
    upstream.defaults["chat"] = Answer(
        "Let me look.", "A tool knows.", [ToolCall("call_a", "weather", {"city": "Oslo"})]
    )
    asking = ASKING | {"tools": [{"name": "weather", "input_schema": {"type": "object"}}]}
    assert [block.type for block in client(app).messages.create(**asking).content] == [
        "text",
        "tool_use",
    ]
    asking["thinking"] = {"type": "enabled", "budget_tokens": 2000}
    with client(app).messages.stream(**asking) as stream:
        message = stream.get_final_message()
    thought, text, call = message.content
    assert (thought.thinking, text.text, call.input) == (
        "A tool knows.",
        "Let me look.",
        {"city": "Oslo"},
    )
    assert (message.stop_reason, upstream.chats[-1].body["reasoning_effort"]) == ("tool_use", "low")
    for _, event in events(app.post("/v1/messages", asking | {"stream": True})):
        TypeAdapter(RawMessageStreamEvent).validate_python(event)


def test_errors_have_anthropics_shape(app):
    with pytest.raises(anthropic.AuthenticationError) as wrong_key:
        client(app, "wrong").messages.create(**ASKING)
    assert wrong_key.value.body["error"]["type"] == "authentication_error"
    with pytest.raises(anthropic.BadRequestError, match="web_search_20250305"):
        client(app).messages.create(
            **ASKING, tools=[{"type": "web_search_20250305", "name": "web_search"}]
        )


def test_counting_asks_no_model_and_goes_past_the_window(app, upstream):
    count = client(app).messages.count_tokens
    short, long = [
        count(model="default", messages=said("word " * n)).input_tokens for n in (10, 100_000)
    ]
    assert 10 <= short < 100 and 100_000 <= long < 150_000
    assert not upstream.chats
