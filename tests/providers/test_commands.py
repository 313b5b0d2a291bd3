"""`init`, `models list`, `usage`, `doctor providers` and the commands of a chat."""

import tomllib

import pytest

from fakes import Answer, Anthropic, Bedrock, Compatible, Failure, Usage


def test_init_writes_a_configuration_that_works(damda, start):
    fake = start(Compatible)
    damda.environment["SERVER_KEY"] = fake.key
    answers = ["openai compatible", "OpenAI-Compatible", fake.seeing, fake.url, "SERVER_KEY", "ko"]
    damda.configure(timezone="Asia/Seoul")
    assert "--force" in damda.run("init", status=2).stderr
    done = damda.run("init", "--force", typed="\r\n".join(answers))
    assert "nearest provider is `openai-compatible`" in done.stderr
    assert "Asia/Seoul" in (damda.home / "config.toml.old1").read_text()
    assert damda.ask("Hello")["text"] == "Fine."
    assert "새 대화" in damda.chat("/help").stdout


@pytest.mark.parametrize("provider", ["", "anthropic", "openai", "gemini", "ollama", "bedrock"])
def test_init_offers_only_settings_that_exist(damda, provider):
    damda.run("init", "--force", typed=f"{provider}\n")
    path = damda.home / "config.toml"
    lines = path.read_text().splitlines()
    path.write_text("\n".join(line.removeprefix("# ") if " = " in line else line for line in lines))
    settings = tomllib.loads(path.read_text())
    assert settings["model"].startswith(provider or "local") and settings["fallback_models"]
    damda.run("conversations", "list")


def test_models_are_listed_with_what_they_take(damda, fake):
    rows = {row["model"]: row for row in damda.lines("models", "list", "--json")}
    used = rows[damda.settings["model"]]
    assert used["used_as"] == ["model"] and "image" in used["input"]
    assert (f"{fake.name}/{fake.blind}" in rows) != isinstance(fake, Bedrock)
    assert damda.settings["model"] in damda.run("models", "list").stdout


def test_usage_prices_what_it_knows_and_says_what_it_does_not(damda, start):
    priced, unpriced = start(Anthropic), start(Compatible)
    priced.script(Answer("Hi", usage=Usage(1_000_000, 100_000, cached=500_000, written=200_000)))
    damda.ask("-m", damda.connect(priced), "Hello")
    damda.ask("-m", damda.connect(unpriced), "--user", "guest", "Hello")
    first, second = damda.lines("usage", "--json")
    assert first["cost_usd"] == pytest.approx(0.3 * 2 + 0.5 * 0.1 + 0.2 * 2.5 + 0.1 * 10)
    assert (second["person"], second["cost_usd"]) == ("administrator/guest", None)
    assert "$2.1500 + unknown" in damda.run("usage").stdout
    damda.configure(models={second["model"]: {"prices": {"input": 1000, "output": 0}}})
    (row,) = damda.lines("usage", "--json", "--user", "guest")
    assert row["cost_usd"] == pytest.approx(0.12)


def test_the_doctor_asks_each_model(damda, fake):
    damda.configure(fallback_models=[f"{fake.name}/{fake.blind}"])
    refusal = Failure("key", "Authentication failed")
    fake.defaults["chat"] = lambda call: refusal if call.model == fake.blind else "OK"
    working, failing = damda.lines("doctor", "providers", "--json", status=1)
    assert (working["state"], failing["state"]) == ("ok", "failed")
    assert "API key" in failing["detail"]


def test_a_chosen_model_stays_with_its_conversation(damda, start):
    usual, other = start(Anthropic), start(Compatible)
    damda.use(usual)
    damda.chat(
        "One", f"/model {damda.connect(other)}", "Two", "/new", "Three", arguments=["-c", "a"]
    )
    damda.ask("-c", "a", "Four")
    last_words = [[call.text.split()[-1] for call in fake.chats] for fake in (usual, other)]
    assert last_words == [["One", "Three"], ["Two", "Four"]]


def test_why_usage_and_forget(damda, start):
    damda.use(start(Anthropic))
    done = damda.chat("Hello", "/why", "/usage", "/forget", "no", arguments=["-c", "a"])
    assert "Prompt: about" in done.stdout and "Today: 129 tokens, cost $0.0003" in done.stdout
    assert len(damda.lines("conversations", "list", "--json")) == 1
    damda.chat("/forget", "Yes", arguments=["-c", "a"])
    assert not damda.lines("conversations", "list", "--json")
