"""A reply's words arrive once and whole, and what cannot be read is named."""

import json
import time

import pytest

from fakes import Answer, Anthropic, Compatible, Gemini, OpenAi, ToolCall
from fakes.http import sse


def chunk(content=None, finish=None):
    choice = {"index": 0, "delta": {"content": content}, "finish_reason": finish}
    return sse({"object": "chat.completion.chunk", "choices": [choice]})


def use(damda, start, vendor):
    fake = start(vendor)
    damda.use(fake)
    return fake


def test_content_in_a_list_of_chunks_keeps_its_first_words(damda, start):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "They interact."}]}
    use(damda, start, Compatible).tamper = lambda _: [
        chunk([thinking]),
        chunk([thinking, {"type": "text", "text": "Do not"}]),
        chunk(" take both pills.", "stop"),
    ]
    done = damda.run("ask", "May I?")
    assert (done.stdout.strip(), done.stderr) == ("Do not take both pills.", "")


def test_text_of_an_unknown_shape_is_an_error(damda, start):
    chunks = [chunk({"words": "Do not"}), chunk(" take both pills.", "stop")]
    use(damda, start, Compatible).tamper = lambda _: chunks
    done = damda.run("ask", "May I?", status=1)
    assert done.stdout == "" and "not a string" in done.stderr


@pytest.mark.parametrize(
    ("vendor", "event"),
    [
        (Compatible, chunk([{"type": "hologram"}])),
        (Anthropic, sse({"type": "content_block_start", "content_block": {"type": "hologram"}})),
        (OpenAi, sse({"type": "response.output_item.done", "item": {"type": "hologram"}})),
        (Gemini, sse({"candidates": [{"content": {"parts": [{"hologram": {}}]}}]})),
    ],
    ids=["compatible", "anthropic", "openai", "gemini"],
)
def test_an_unknown_part_is_named(damda, start, vendor, event):
    use(damda, start, vendor).tamper = lambda chunks: [event, *chunks]
    answer = damda.ask("Hello")
    [note] = answer["report"]["notes"]
    assert answer["text"] == "Fine." and "`hologram`" in note


@pytest.mark.parametrize(
    ("reason", "words"),
    [("model_length", "cut off"), ("insufficient_system_resource", "not be whole")],
)
def test_an_early_end_is_named(damda, start, reason, words):
    use(damda, start, Compatible).tamper = lambda _: [chunk("Do"), chunk(finish=reason)]
    assert words in damda.run("ask", "May I?").stderr


def test_commentary_is_not_joined_to_the_final_answer(start, converse):
    fake = start(OpenAi)
    fake.script(Answer("It is 4.", commentary="It is 4."))
    outcome = converse(fake, "Two and two?")
    assert (outcome["shown"], outcome["text"]) == ("It is 4.", "It is 4.")
    converse(fake, "Thanks.")
    assert fake.chats[-1].body["input"][1]["phase"] == "final_answer"


def test_commentary_before_a_tool_call_is_the_replys_text(start, converse):
    fake = start(OpenAi)
    fake.script(Answer(commentary="I will look.", tool_calls=[ToolCall("call_a", "weather", {})]))
    outcome = converse(fake, "Rain?")
    assert (outcome["shown"], outcome["calls"]) == ("I will look.", [("weather", {})])


def forever(event):
    while True:
        yield event
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("vendor", "event"),
    [
        (Compatible, b": keep-alive\n\n"),
        (Compatible, chunk("")),
        (Anthropic, sse({"type": "ping"}, "ping")),
        (OpenAi, sse({"type": "keepalive"}, "keepalive")),
    ],
    ids=["comment", "empty chunk", "ping", "keepalive"],
)
def test_keep_alives_do_not_put_off_the_timeout(damda, start, vendor, event):
    fake = use(damda, start, vendor)
    damda.configure(providers={fake.name: {"timeout_secs": 1}})
    fake.tamper = lambda _: forever(event)
    assert "timeout_secs" in damda.run("ask", "Hello", status=1).stderr


def test_reasoning_does_put_off_the_timeout(damda, start):
    fake = use(damda, start, Compatible)
    damda.configure(providers={fake.name: {"timeout_secs": 2}})
    thought = chunk([{"type": "thinking", "thinking": []}])
    fake.tamper = lambda chunks: (time.sleep(0.1) or event for event in [thought] * 30 + chunks)
    assert json.loads(damda.run("ask", "--json", "Hello").stdout)["text"] == "Fine."
