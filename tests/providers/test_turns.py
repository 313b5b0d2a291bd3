"""Plain turns: text, usage, caching, and a change of provider."""

import pytest

import samples
from fakes import CHAT_FAKES, Answer, Anthropic, Bedrock, OpenAi, Usage


def test_text_streams_and_reasoning_stays_hidden(damda, fake):
    damda.configure(system_prompt="Be brief.")
    fake.script(Answer("안녕하세요, world.", reasoning="A greeting."))
    assert damda.run("ask", "Hello").stdout == "안녕하세요, world.\n"
    (call,) = fake.chats
    assert call.streams and [part.text for part in call.system] == ["Be brief."]
    assert call.turns[0].text.endswith("Hello")


def test_usage_counts_cached_and_reasoning_tokens_once(damda, fake):
    prices = {"input": 2, "output": 10, "cached_input": 0.2}
    damda.configure(models={damda.settings["model"]: {"prices": prices}})
    fake.script(Answer("Hi", usage=Usage(prompt=1000, completion=50, cached=600, reasoning=20)))
    answer = damda.ask("Hello")
    counts = {"prompt_tokens": 1000, "completion_tokens": 50, "cached_tokens": 600}
    assert answer["usage"] == counts | {"total_tokens": 1050}
    assert answer["report"]["cost_usd"] == pytest.approx((400 * 2 + 600 * 0.2 + 50 * 10) / 1e6)


@pytest.mark.parametrize("vendor", [Anthropic, OpenAi, Bedrock])
def test_the_cache_mark_follows_what_the_next_turn_repeats(damda, start, vendor):
    fake = start(vendor)
    damda.use(fake)
    damda.chat(*(f"Question {n}" for n in range(7)))
    for call, following in zip(fake.chats[1:], fake.chats[2:], strict=False):
        parts = call.parts()
        end = max(at for at, part in enumerate(parts) if part.is_marked) + 1
        assert following.parts()[:end] == parts[:end]
        assert end >= len(parts) - len(call.turns[-1].parts) - 1


def test_an_answer_cut_at_the_limit_says_so(damda, fake):
    fake.script(Answer("It began", finish="length"))
    done = damda.run("ask", "Tell me")
    assert done.stdout == "It began\n" and "cut off" in done.stderr


def test_one_conversation_changes_provider_at_each_turn(damda, start, listener):
    fakes = [start(vendor) for vendor in CHAT_FAKES]
    damda.configure(vision_model=damda.connect(fakes[0]), memory={"max_recent_messages": 40})
    files = [
        samples.FIXTURES / "scene_6.heic",
        samples.EXAMPLES / "question.ogg",
        samples.FIXTURES / "mixed.pdf",
        samples.save(damda.folder, "clip.mp4", samples.video("mp4")),
        samples.FIXTURES / "costs.xlsx",
        samples.FIXTURES / "scene_animated.gif",
    ]
    models = [(fake, fake.seeing) for fake in fakes] + [(fake, fake.blind) for fake in fakes]
    for turn, (fake, model) in enumerate(models):
        name = damda.connect(fake, model)
        if model == fake.blind:
            damda.configure(models={name: {"input": ["text"]}})
        fake.defaults["chat"] = lambda call, turn=turn: (
            Answer(f"Answer {turn}.", reasoning="Hm.") if "Question" in call.text else "A square."
        )
        attached = ["-a", files[turn]] if turn < len(files) else []
        answer = damda.ask("-c", "trip", "-m", name, *attached, f"Question {turn}.")
        assert answer["text"] == f"Answer {turn}." and not answer["report"]["notes"]
        call = next(call for call in fake.chats if f"Question {turn}." in call.text)
        assert all(f"Answer {earlier}." in call.text for earlier in range(turn))
        assert bool(call.parts("image")) == (model != fake.blind)
        assert turn == 0 or "Spoken words." in call.text
    assert len(listener.calls) <= 2, "each recording is transcribed once"
