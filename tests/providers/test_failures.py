"""What is tried again, what is not, and what the person is told."""

import pytest

import samples
from fakes import Answer, Compatible, Failure, Gemini, Ollama, Silence
from fakes.fake import Model


@pytest.fixture
def spare(damda, start):
    """A fallback model that cannot see."""
    started = start(Compatible)
    damda.configure(providers={"spare": started.table()}, fallback_models=["spare/small"])
    started.defaults["chat"] = "From the spare."
    return started


def test_a_busy_provider_is_asked_again_no_sooner_than_it_says(damda, fake):
    fake.script(Failure("rate", retry_after=1), Failure("overloaded"), "At last.")
    assert damda.ask("Hello")["text"] == "At last."
    assert fake.chats[1].time - fake.chats[0].time >= 1


def test_retries_end_and_the_conversation_goes_on(damda, fake):
    fake.script(*[Failure("overloaded", retry_after=0)] * 3)
    assert "try again later" in damda.run("ask", "-c", "a", "First", status=1).stderr
    assert damda.ask("-c", "a", "Second")["text"] == "Fine."
    assert len(fake.chats) == 4 and "First" in fake.chats[-1].text


@pytest.mark.parametrize(
    "failure",
    [Failure("invalid"), Failure("quota"), Failure("missing"), Failure("rate", retry_after=3600)],
    ids=lambda failure: failure.kind,
)
def test_a_lasting_error_is_not_retried(damda, fake, failure):
    fake.script(failure)
    *notes, error = damda.run("ask", "Hello", status=1).stderr.splitlines()
    assert len(fake.chats) == 1 and f"`{fake.name}`" in error
    refused = "note: the message was refused, so it stays out of later prompts"
    assert notes == ([refused] if failure.kind == "invalid" else [])


def test_a_wrong_key_is_named_and_never_shown(damda, fake):
    damda.configure(providers={fake.name: {"api_key": "wrong-key-77b1"}})
    error = damda.run("ask", "Hello", status=1).stderr
    assert "API key" in error and "77b1" not in error
    assert len(fake.chats) == 1 and fake.take_refusals()


@pytest.mark.parametrize("breaks", ["end", "drop", "error"])
def test_a_broken_stream_is_asked_again_only_if_nothing_was_shown(damda, fake, spare, breaks):
    fake.script(Answer("Half an", breaks=breaks), "Whole.", Answer("Half an", breaks=breaks))
    assert damda.ask("Hello")["text"] == "Whole."
    done = damda.run("ask", "-c", "a", "Hello", status=1)
    assert done.stdout == "Half an\n" and "broke off" in done.stderr
    assert len(fake.chats) == 3 and not spare.chats
    stored = damda.lines("conversations", "show", "a", "--json")
    kept = [(row["text"], row["status"], row["interrupted"]) for row in stored]
    assert kept == [("Hello", "active", True), ("Half an", "active", True)]


@pytest.mark.parametrize("step", [Silence(), Answer("Half", breaks="stall")], ids=["mute", "stall"])
def test_silence_has_a_deadline_and_is_not_waited_out_twice(damda, fake, step):
    damda.configure(providers={fake.name: {"timeout_secs": 1}})
    fake.script(step)
    assert "timeout_secs" in damda.run("ask", "--json", "Hello", status=1).stderr
    assert len(fake.chats) == 1


def test_an_overflow_is_asked_again_with_less_history(damda, fake):
    damda.chat(
        *(f"Part {n}. " + "More words here. " * 150 for n in range(6)), arguments=["-c", "a"]
    )
    fake.script(Failure("overflow"))
    answer = damda.ask("-c", "a", "And so?")
    first, second = [call for call in fake.chats if "And so?" in call.text][:2]
    assert len(second.text) < 0.7 * len(first.text) and "Part 5." in second.text
    assert any("shorter prompt" in note for note in answer["report"]["notes"])


def test_the_fallback_gets_the_history_fitted_to_it(damda, fake, spare, start):
    eyes = start(Ollama)
    eyes.defaults["chat"] = "A teal square."
    damda.configure(providers={"eyes": eyes.table()}, vision_model=f"eyes/{eyes.seeing}")
    old = samples.save(damda.folder, "old.png", samples.picture())
    new = samples.save(damda.folder, "new.png", samples.picture(colour="navy"))
    damda.ask("-c", "a", "-a", old, "Look.")
    fake.script(Failure("quota"))
    answer = damda.ask("-c", "a", "-a", new, "And this?")
    assert answer["text"] == "From the spare." and "spare/small" in answer["report"]["notes"][0]
    assert len(fake.chats[-1].parts("image")) == spare.chats[0].text.count("A teal square.") == 2
    assert damda.lines("conversations", "show", "a", "--json")[-1]["model"] == "spare/small"


def test_a_model_with_no_key_or_no_room_gives_way(damda, spare, start):
    damda.configure(model="anthropic/claude-sonnet-5-5")
    damda.environment["ANTHROPIC_BASE_URL"] = spare.origin
    assert "ANTHROPIC_API_KEY" in damda.ask("Hello")["report"]["notes"][0]
    fake = start(Gemini)
    fake.models[fake.seeing] = Model("", 1000)
    damda.use(fake)
    assert damda.ask("Many words. " * 600)["text"] == "From the spare." and not fake.chats


def test_a_content_policy_refusal_is_explained_and_goes_to_no_other_model(damda, fake, spare):
    if isinstance(fake, Ollama):
        fake.script(Failure("invalid", "blocked by the content policy"))
    else:
        fake.script(Answer(finish="refused"))
    assert "content policy" in damda.run("ask", "Hello", status=1).stderr
    assert len(fake.chats) == 1 and not spare.chats
