"""`X-Conversation-Id`: what is new, edits, order, retries and cancelling."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import samples
from fakes import Answer, Anthropic, Failure, Silence, ToolCall
from server.running import WEATHER, events, refusal, said, until, with_file


def echo(call):
    if "Write one updated summary" in call.text:
        return " ".join(word for word in call.text.split() if word.startswith("q"))
    return "re " + call.text.splitlines()[-1]


def talk(app, questions, after_each=lambda: None):
    """Asks as a client does that sends the whole history each time."""
    history = []
    for question in questions:
        answer = app.chat(said(*history, question), "c")
        history += [question, answer["choices"][0]["message"]["content"]]
        after_each()


@pytest.fixture(autouse=True)
def echoing(upstream):
    upstream.defaults["chat"] = echo


def test_whole_histories_and_new_messages_come_to_the_same(app, upstream):
    system = [{"role": "system", "content": "Be brief."}]
    for conversation, sent in {
        "whole": [
            said("q1"),
            said("q1", " re  q1\n", "q2"),
            system + said("q1", "re q1", "q2", "re q2", "q3"),
        ],
        "new": [system + said("q1"), said("q2"), system + said("q3")],
    }.items():
        for messages in sent:
            app.chat(messages, conversation)
        assert app.history(conversation) == ["q1", "re q1", "q2", "re q2", "q3", "re q3"]
    assert upstream.chats[2].raw == upstream.chats[5].raw
    assert "Be brief." in upstream.chats[5].text and "Be brief." not in upstream.chats[4].text


def test_an_empty_conversation_takes_a_whole_history_and_another_refuses_it(app, upstream):
    app.chat(
        with_file(samples.picture(), "cat.png", "q1") + said("", "old", "q2")[1:], "여행".encode()
    )
    assert app.history("여행") == ["q1", "old", "q2", "re q2"]
    assert len(upstream.chats[0].parts("image")) == 1
    refused = app.complete(said("q1", "invented", "q3"), "여행".encode())
    refusal(refused, 409, "history_mismatch")
    assert refused.headers["x-should-retry"] == "false" and len(app.messages("여행")) == 4
    refusal(app.complete(said("q1", "old"), "여행".encode()), 400, "nothing_to_answer")


def test_an_edit_supersedes_what_followed_and_can_be_undone(app, upstream):
    talk(app, ["q1", "q2 zebra", "q3"])
    app.chat(said("q1", "re q1", "q2 horse"), "c")
    assert app.history("c") == ["q1", "re q1", "q2 horse", "re q2 horse"]
    assert app.history("c", "superseded") == ["q2 zebra", "re q2 zebra", "q3", "re q3"]
    assert "zebra" not in upstream.chats[-1].text
    assert "zebra" not in str(app.get("/api/memory/search", q="zebra")["data"])

    upstream.script("again")
    app.chat(said("q1", "re q1", "q2 horse"), "c")
    assert app.history("c") == ["q1", "re q1", "q2 horse", "again"]
    app.chat(said("q1", "re q1", "q2 zebra", "re q2 zebra", "q4"), "c")
    assert app.history("c") == ["q1", "re q1", "q2 zebra", "re q2 zebra", "q4", "re q4"]


def test_of_equal_replies_the_one_with_the_same_past_is_meant(app, upstream):
    upstream.defaults["chat"] = "OK"
    talk(app, [f"q{number}" for number in range(9)])
    app.chat(said("", "OK", "only the last reply")[1:], "c")
    assert len(app.history("c")) == 20
    app.chat(said("q0", "OK", "edited"), "c")
    assert app.history("c") == ["q0", "OK", "edited", "OK"]

    app.chat(said("first", *["OK", "next"] * 9), "loop")
    app.chat(said("first", *["OK", "next"] * 3, "OK", "edited"), "loop")
    assert app.history("loop") == ["first", *["OK", "next"] * 3, "OK", "edited", "OK"]


def test_an_edit_takes_back_the_summary_that_told_of_it(upstream, serve):
    app = serve(memory={"max_recent_messages": 4, "recall_tokens": 0})
    questions = [f"q{number}" for number in range(1, 10)]
    talk(app, questions, lambda: until(lambda: len(app.history("c", "active")) <= 4))
    report = app.chat(said("q4", "re q4", "changed"), "c")["damda"]
    prompt = next(call for call in upstream.chats if call.text.endswith("changed"))
    assert "q1" in prompt.system[0].text and report["summarized"] > 0
    assert [number for number in range(1, 10) if f"q{number}" in prompt.text] == [1, 2, 3, 4]
    assert app.history("c")[6:] == ["q4", "re q4", "changed", "re changed"]


def test_a_failed_turn_leaves_the_prompts_and_can_be_sent_again(app, upstream):
    upstream.script(Failure("invalid"))
    refusal(app.complete(said("q1", "old", "q2"), "c", "retry"), 400, "provider_refused")
    assert app.history("c", "failed") == ["q1", "old", "q2"]
    app.chat(said("q1", "old", "q2"), "c", "retry")
    assert app.history("c") == ["q1", "old", "q2", "re q2"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_tool_loop_goes_on_from_results_alone(start, damda, serve, restarts):
    damda.use(claude := start(Anthropic))
    app = serve(memory={"max_recent_messages": 2})
    app.chat("My code is QX7-4419.", "before", user="u")
    calls = [ToolCall(name, "weather", {}) for name in ("call_a", "call_b")]
    claude.script(Answer(reasoning="Hm.", tool_calls=calls), "Done.")
    first = app.chat("Weather for my code QX7-4419?", "c", user="u", tools=[WEATHER])
    if restarts:
        app.server.restart()
    else:
        app.chat("Another code is QX7-4419 too.", "between", user="u")
        claude.script("Done.")
    results = [{"role": "tool", "tool_call_id": "call_a", "content": "Warm"}]
    last = app.chat(results, "c", user="u", tools=[WEATHER])
    opening, sent = claude.chats[1], claude.chats[-1]
    assert last["choices"][0]["message"]["content"] == "Done."
    assert sent.turns[0] == opening.turns[0] and "My code" in sent.text and sent.parts("reasoning")
    assert [part.text for part in sent.parts("tool_result")] == ["Warm", "The tool gave no result."]
    assert [found["id"] for found in last["damda"]["recalled"]] == [
        found["id"] for found in first["damda"]["recalled"]
    ]


def test_a_loop_whose_prompt_has_changed_goes_on_without_its_reasoning(start, damda, serve):
    damda.use(claude := start(Anthropic))
    app = serve()
    claude.script(Answer(reasoning="Hm.", tool_calls=[ToolCall("call_a", "weather", {})]))
    app.chat("Weather?", "c", tools=[WEATHER])
    result = {"role": "tool", "tool_call_id": "call_a", "content": "Warm"}
    app.chat([{"role": "system", "content": "New."}, result], "c", tools=[WEATHER])
    assert claude.chats[-1].parts("tool_result") and not claude.chats[-1].parts("reasoning")


@pytest.mark.parametrize("conversation", [None, "c"])
def test_an_idempotency_key_gives_one_turn(app, upstream, conversation):
    release = Event()
    upstream.script(lambda _: release.wait(60) and "once")
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(app.chat, "q", conversation, "k") for _ in range(3)]
        until(lambda: upstream.chats)
        release.set()
    assert answers[0].result() == answers[1].result() == answers[2].result()
    refusal(app.complete("other", conversation, "k"), 409, "idempotency_key_reused")
    assert len(upstream.chats) == 1 and app.get("/api/usage")["data"][0]["calls"] == 1
    assert (
        app.server.caller("other").chat("q", conversation, "k")["choices"][0]["message"]["content"]
        == "re q"
    )

    for _ in range(2):
        chunks = events(app.complete("s", conversation, "streamed", stream=True))[:-1]
        assert (
            "".join(chunk["choices"][0]["delta"].get("content", "") for _, chunk in chunks)
            == "re s"
        )
    if conversation:
        app.server.restart()
        assert app.chat("q", conversation, "k") == answers[0].result()
        assert app.history("c") == ["q", "once", "s", "re s"]
    assert len(upstream.chats) == 3


def test_turns_of_one_conversation_run_in_order_beside_other_conversations(upstream, serve):
    one, release = serve(), Event()
    two = serve().server
    upstream.script(lambda call: release.wait(60) and echo(call))

    def running(count):
        return f"damda_turns_in_flight {count}" in one.request("GET", "/metrics").text

    with ThreadPoolExecutor(8) as pool:
        for number in range(4):
            pool.submit(one.server.admin.chat, f"q{number}", "c")
            until(lambda number=number: running(number + 1) and upstream.chats)
        elsewhere = pool.submit(two.admin.chat, "q9", "c")
        one.server.admin.chat("apart", "other")
        release.set()
    elsewhere.result()
    history = one.server.admin.history("c")
    assert history[1::2] == [f"re {text}" for text in history[::2]]
    assert [text for text in history[::2] if text != "q9"] == [
        "q0",
        "q1",
        "q2",
        "q3",
    ] and "q9" in history


@pytest.mark.parametrize("conversation", [None, "c"])
@pytest.mark.parametrize("streams", [False, True])
def test_a_client_that_leaves_cancels_the_providers_call(app, upstream, conversation, streams):
    upstream.script(Answer("So far", breaks="stall") if streams else Silence())
    with app.leave_open("q1", conversation, stream=streams) as connection:
        until(lambda: upstream.chats)
        assert not streams or connection.recv(12) == b"HTTP/1.1 200"
    assert upstream.chats[0].was_left.wait(60)
    if conversation:
        app.chat("q2", "c")
        first, *partial, second, reply = app.history("c")
        assert (first, second, reply) == ("q1", "q2", "re q2")
        assert len(partial) == streams and "So far".startswith("".join(partial))
