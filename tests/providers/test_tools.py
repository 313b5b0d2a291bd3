"""Tool calls pass through, and reasoning goes back only to the model that wrote it."""

import itertools

from fakes import CHAT_FAKES, Answer, Bedrock, ToolCall


def asking(*ids):
    calls = [ToolCall(name, "weather", {"city": f"서울 {n}"}) for n, name in enumerate(ids)]
    return Answer("Let me look.", reasoning="The tool will know.", tool_calls=calls)


def is_replayed(call):
    """Gemini keeps its reasoning, and signs the call instead."""
    signed = [part for part in call.parts("tool_call") if len(part.signature) == 64]
    return bool(signed or call.parts("reasoning") or b"reasoning_content" in call.raw)


def test_a_tool_loop_keeps_its_reasoning_until_the_next_question(fake, converse):
    fake.script(asking("call_a", "call_b"), asking("call_c"), "Sunny all over.")
    first = converse(fake, "How is the weather?")
    assert first["calls"] == [("weather", {"city": "서울 0"}), ("weather", {"city": "서울 1"})]
    assert first["text"] == first["shown"] == "Let me look."
    assert list(fake.chats[0].tools) == ["weather"]
    assert len(converse(fake)["calls"]) == 1
    assert converse(fake)["text"] == "Sunny all over."
    results = fake.chats[-1].parts("tool_result")
    assert [part.id for part in results] == ["call_a", "call_b", "call_c"]
    assert is_replayed(fake.chats[1]) and is_replayed(fake.chats[2])
    assert converse(fake, "Thanks.")["text"] == "Fine."
    assert not is_replayed(fake.chats[-1])


def test_any_provider_finishes_a_loop_that_another_began(start, converse):
    fakes = [start(vendor) for vendor in CHAT_FAKES]
    for first, second in itertools.permutations(fakes, 2):
        # Ids that some providers refuse: too long, with odd characters, and used before.
        first.script(asking("call_0", "functions.weather:" + "x" * 70))
        assert len(converse(first, "And now?", afresh=second is fakes[0])["calls"]) == 2
        assert converse(second).get("text") == "Fine.", (first.name, second.name)
        assert len(second.chats[-1].turns[-1].of("tool_result")) == 2
        assert not is_replayed(second.chats[-1])


def test_old_calls_become_text_when_no_tools_are_declared(fake, converse):
    fake.script(asking("call_a"))
    converse(fake, "How is the weather?")
    converse(fake)
    assert converse(fake, "Thanks.", choice="undeclared")["text"] == "Fine."
    assert not fake.chats[-1].parts("tool_call") and "Sunny" in fake.chats[-1].text


def test_a_call_that_was_cut_off_is_not_passed_on(fake, converse):
    answer = asking("call_a")
    answer.finish = "length"
    fake.script(answer)
    assert converse(fake, "How is the weather?")["calls"] == []


def test_forbidding_tools_changes_the_request(fake, converse):
    for choice in (None, "none"):
        assert converse(fake, "Hello", choice=choice, afresh=True)["text"] == "Fine."
    # Converse has no way to say it.
    assert (fake.chats[0].body == fake.chats[1].body) == isinstance(fake, Bedrock)
