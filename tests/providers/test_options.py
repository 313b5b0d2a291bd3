"""A caller's options and the user's settings mean the same on every protocol."""

import json

import pytest

import samples
from fakes import (
    Answer,
    Anthropic,
    Bedrock,
    Compatible,
    Failure,
    Gemini,
    Model,
    Ollama,
    OpenAi,
    ToolCall,
    Usage,
)
from server.conftest import serve
from server.running import WEATHER, refusal

__all__ = ["serve"]

CALLS = [
    ToolCall(f"call_{n}", "weather", {"city": city}) for n, city in enumerate(["Oslo", "Lima"])
]
EFFORTS = {
    Anthropic: '"output_config": {"effort": "high"}',
    Bedrock: '"output_config": {"effort": "high"}',
    OpenAi: '"reasoning": {"effort": "high"}',
    Gemini: '"thinkingLevel": "HIGH"',
    Ollama: '"think": true',
    Compatible: '"reasoning_effort": "high"',
}


def test_effort_goes_out_and_reasoning_comes_back(fake, serve):
    app = serve()
    fake.defaults["chat"] = Answer("Four.", reasoning="Two and two.")
    answer = app.chat("Sum?", reasoning_effort="high")
    assert EFFORTS[type(fake)] in json.dumps(fake.chats[-1].body)
    assert answer["damda"]["notes"] == []
    assert answer["choices"][0]["message"]["reasoning_content"] == "Two and two."
    chunks = app.sdk.chat.completions.create(
        model="default", messages=[{"role": "user", "content": "Sum?"}], stream=True
    )
    thoughts = [getattr(chunk.choices[0].delta, "reasoning_content", "") for chunk in chunks]
    assert "".join(thoughts) == "Two and two."


def test_rules_on_tools_are_kept(fake, serve):
    app = serve()
    fake.script(Answer(tool_calls=CALLS))
    answer = app.chat(
        "Weather?", tools=[WEATHER], tool_choice="required", parallel_tool_calls=False
    )
    assert [call["id"] for call in answer["choices"][0]["message"]["tool_calls"]] == ["call_0"]
    cannot_be_forced = isinstance(fake, Anthropic | Bedrock | Ollama)
    assert ("must be a call" in fake.chats[-1].text) == cannot_be_forced


def test_claude_is_asked_again_for_a_call_and_the_loop_goes_on(start, damda, serve):
    fake = start(Anthropic)
    damda.use(fake)
    app = serve()
    fake.script("I would rather talk.", Answer(reasoning="Very well.", tool_calls=CALLS[:1]))
    named = {"type": "function", "function": {"name": "weather"}}
    response = app.complete("Weather?", "trip", tools=[WEATHER], tool_choice=named, stream=True)
    assert "call_0" in response.text and "rather" not in response.text
    app.chat(
        [{"role": "tool", "tool_call_id": "call_0", "content": "Sunny"}], "trip", tools=[WEATHER]
    )
    notes = app.chat("Weather?", tools=[WEATHER], tool_choice=named)["damda"]["notes"]
    assert "`tool_choice` was not met" in notes[0]


def test_nova_gets_no_cache_point_beside_a_tool(start, damda, serve):
    fake = start(Bedrock)
    damda.use(fake, fake.watching)
    app = serve()
    fake.script(Answer(tool_calls=CALLS[:1]))
    app.chat("Weather?", "trip", tools=[WEATHER])
    app.chat(
        [{"role": "tool", "tool_call_id": "call_0", "content": "Sunny"}], "trip", tools=[WEATHER]
    )
    app.chat("Thanks.", "trip", tools=[WEATHER])
    assert any(part.is_marked for part in fake.chats[-1].parts())


def test_a_configured_limit_on_replies_and_a_header_are_sent(fake, damda):
    name = damda.settings["model"]
    damda.configure(
        models={name: {"max_output_tokens": 40_123}},
        providers={fake.name: {"headers": {"X-Title": "Shop"}}},
    )
    damda.ask("Hello")
    assert b"40123" in fake.chats[-1].raw and fake.chats[-1].headers["x-title"] == "Shop"


def test_a_header_that_cannot_be_sent_is_named_without_its_value(damda):
    damda.configure(providers={"openai": {"headers": {"X Token": "hush-hush"}}})
    problem = damda.run("ask", "Hello", status=2).stderr
    assert "X Token" in problem and "hush" not in problem


@pytest.mark.parametrize(
    ("modelfile", "variable", "window"),
    [
        ("", None, 32_768),
        ("", "16384", 16_384),
        ("num_ctx                        65536", "16384", 65_536),
    ],
)
def test_ollamas_window_is_the_users_own(start, damda, modelfile, variable, window):
    fake = start(Ollama)
    fake.modelfile = modelfile
    damda.use(fake)
    damda.environment |= {"OLLAMA_CONTEXT_LENGTH": variable} if variable else {}
    damda.ask("Hello")
    assert fake.chats[-1].body["options"]["num_ctx"] == window


@pytest.mark.parametrize("conversation", [None, "long"])
def test_only_the_provider_refuses_a_prompt_for_an_unknown_model(start, damda, serve, conversation):
    fake = start(Compatible)
    fake.routes = fake.routes[:1]
    fake.models["newcomer"] = Model("", 100_000)
    damda.use(fake, "newcomer")
    app = serve(memory={"embedding_model": "none"})
    app.chat("word " * 60_000, conversation)
    assert fake.chats[0].text.count("word") == 60_000
    refusal(app.complete("word " * 100_000), 400, "context_length_exceeded")
    assert [failure.kind for failure in fake.take_refusals() if failure.kind != "missing"] == [
        "overflow"
    ]


def test_a_long_prompt_has_its_own_prices_and_short_ones_never_add_up_to_it(start, damda, serve):
    fake = start(Compatible)
    long_prompt = {"above_tokens": 1000, "input": 20, "output": 0}
    prices = {"input": 10, "output": 0, "long_prompt": long_prompt}
    app = serve(models={damda.use(fake): {"prices": prices}})
    fake.script(*[Answer("Fine.", usage=Usage(tokens)) for tokens in (900, 900, 2000)])
    costs = [app.chat("Hello")["damda"]["cost_usd"] for _ in range(3)]
    assert costs == pytest.approx([0.009, 0.009, 0.04])
    assert app.get("/api/usage")["data"][0]["cost_usd"] == pytest.approx(0.058)


def test_geminis_transcription_model_is_heard(start, damda):
    fake = start(Gemini)
    damda.use(fake, fake.blind)
    audio = {"stt_provider": "gemini", "stt_model": "gemini-3.5-transcribe", "stt_language": "ko"}
    damda.configure(multimodal={"audio": audio})
    fake.script("Good morning.\nIs it warm?", route="transcribe")
    damda.ask("-a", samples.save(damda.folder, "voice.wav", samples.speech("wav")))
    assert "Good morning. Is it warm?" in fake.chats[-1].text
    assert fake.on("transcribe")[0].body["generationConfig"]["audioTranscriptionConfig"] == {
        "languageCodes": ["ko"]
    }


def test_a_failed_turn_has_a_report(start, damda, serve):
    fake = start(Compatible)
    damda.use(fake)
    app = serve()
    fake.script(Failure("invalid", "the moon is too full"))
    refusal(app.complete("Hello", "trip"), 400)
    report = app.get(f"/api/conversations/trip/messages/{app.messages('trip')[0]['id']}/report")
    assert "the moon is too full" in report["error"] and report["tokens"]["new"] > 0
