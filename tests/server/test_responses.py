"""The Responses API: what it keeps, how responses chain, and what it refuses."""

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from fakes import Answer, Failure, ToolCall
from load.talk import stored_bytes
from server.running import events, refusal


def respond(app, text, **more):
    return app.sdk.responses.create(model="default", input=text, **more)


def test_every_event_is_one_that_the_sdk_defines(app, upstream):
    calls = [
        ToolCall("call_a", "weather", {}),
        ToolCall("call_b", "shell", {"freeform_input": "ls"}),
    ]
    upstream.script(Answer("Let me look.", reasoning="Both are needed.", tool_calls=calls))
    tools = [
        {"type": "function", "name": "weather", "parameters": {}},
        {"type": "custom", "name": "shell"},
    ]
    found = [
        data
        for _, data in events(
            app.post("/v1/responses", {"input": "Go", "tools": tools, "stream": True})
        )
    ]
    for number, event in enumerate(found):
        assert TypeAdapter(ResponseStreamEvent).validate_python(event).sequence_number == number
    response = Response.model_validate(found[-1]["response"])
    assert [item.type for item in response.output] == [
        "reasoning",
        "message",
        "function_call",
        "custom_tool_call",
    ]
    done = [event for event in found if event["type"] == "response.output_item.done"]
    assert [(event["output_index"], event["item"]) for event in done] == list(
        enumerate(found[-1]["response"]["output"])
    )
    assert app.sdk.responses.retrieve(response.id).output == response.output


def test_a_custom_tool_takes_free_text_in_chat_completions_too(app, upstream):
    upstream.script(Answer(tool_calls=[ToolCall("call_a", "shell", {"freeform_input": "ls -l"})]))
    tools, messages = (
        [{"type": "custom", "custom": {"name": "shell"}}],
        [{"role": "user", "content": "List"}],
    )
    message = app.chat(messages, tools=tools)["choices"][0]["message"]
    assert message["tool_calls"][0]["custom"] == {"name": "shell", "input": "ls -l"}
    app.chat(
        [*messages, message, {"role": "tool", "tool_call_id": "call_a", "content": "a.txt"}],
        tools=tools,
    )
    assert upstream.chats[-1].parts("tool_call")[0].arguments == {"freeform_input": "ls -l"}


def test_a_chain_is_one_conversation_and_a_branch_is_its_own(app, upstream):
    first = respond(app, "I am in Busan.", instructions="Speak French.")
    second = respond(app, "I like tea.", previous_response_id=first.id)
    assert "Busan" in upstream.chats[-1].text and "French" not in upstream.chats[-1].text
    assert len(app.get("/api/conversations")["data"]) == 1
    respond(app, "I like coffee.", previous_response_id=first.id)
    assert "Busan" in upstream.chats[-1].text and "tea" not in upstream.chats[-1].text
    respond(app, "What do I like?", previous_response_id=second.id)
    assert "tea" in upstream.chats[-1].text and "coffee" not in upstream.chats[-1].text


def test_a_conversation_keeps_its_responses(app, upstream):
    conversation = app.sdk.conversations.create().id
    for text in ("I am in Busan.", "Where am I?"):
        respond(app, text, conversation=conversation)
    assert app.history(conversation) == ["I am in Busan.", "Fine.", "Where am I?", "Fine."]


def test_what_is_not_stored_or_is_deleted_is_in_no_file(app, damda):
    unstored = respond(app, "UNSTORED-WORD", store=False)
    deleted = respond(app, "DELETED-WORD")
    app.sdk.responses.delete(deleted.id)
    for response in (unstored, deleted):
        with pytest.raises(openai.NotFoundError):
            respond(app, "Go on.", previous_response_id=response.id)
    assert b"ED-WORD" not in stored_bytes(damda)


def test_a_response_is_its_owners_alone(app):
    response = respond(app, "I am in Busan.", user="ana")
    other = app.server.caller("other")
    refusal(other.request("GET", f"/v1/responses/{response.id}"), 404)
    refusal(
        app.post(
            "/v1/responses", {"input": "Hi", "user": "ben", "previous_response_id": response.id}
        ),
        404,
    )


def test_a_retry_gets_the_same_response(app, upstream):
    first, again = [respond(app, "Hello", extra_headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert (first.id, len(upstream.chats)) == (again.id, 1)


def test_a_hosted_tool_is_refused_by_name_and_a_failure_is_an_event(app, upstream):
    error = refusal(
        app.post("/v1/responses", {"input": "Hi", "tools": [{"type": "web_search"}]}), 400
    )
    assert "`web_search`" in error["message"]
    upstream.script(Answer("Half an answer", breaks="drop"), Failure("invalid"))
    assert (
        events(app.post("/v1/responses", {"input": "Hi", "stream": True}))[-1][0]
        == "response.failed"
    )
    refusal(app.post("/v1/responses", {"input": "Hi", "stream": True}), 400)
