"""Services with a preset need only their name and their usual variable, and get their own dialect."""

import json

import pytest

import samples
from fakes import Answer, Failure, OpenAi, ToolCall
from fakes.services import AzureChat, DeepSeek, Groq, Mistral, OpenRouter
from fakes.vertex import Vertex
from server.conftest import serve
from server.running import WEATHER, refusal, said, with_file

__all__ = ["serve"]

SERVICES = [DeepSeek, Groq, Mistral, OpenRouter]
CALLING = Answer(reasoning="The tool will know.", tool_calls=[ToolCall("call_a", "weather", {})])


def result(call_id="call_a"):
    return [{"role": "tool", "tool_call_id": call_id, "content": "Sunny"}]


def sent_replies(call):
    return [message for message in call.body["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize("vendor", SERVICES)
def test_a_service_reads_its_usual_variable(start, damda, vendor):
    fake = start(vendor)
    damda.configure(providers={fake.name: {"base_url": fake.url}})
    damda.environment[fake.variable] = fake.key
    answer = damda.ask("-m", f"{fake.name}/{fake.seeing}", "Hello")
    assert (answer["text"], answer["usage"]["prompt_tokens"]) == ("Fine.", 120)


def test_a_missing_key_is_named_before_anything_is_sent(damda):
    assert "XAI_API_KEY" in damda.run("ask", "-m", "xai/grok-4.7", "Hello", status=2).stderr


def test_azure_needs_its_two_variables(start, damda):
    fake = start(type("Azure", (OpenAi,), {"base_path": "/openai/v1"}))
    damda.environment["AZURE_OPENAI_API_KEY"] = fake.key
    asking = ("-m", f"azure/{fake.seeing}", "Hello")
    assert "AZURE_OPENAI_ENDPOINT" in damda.run("ask", *asking, status=2).stderr
    damda.environment["AZURE_OPENAI_ENDPOINT"] = fake.origin
    assert damda.ask(*asking)["report"]["cost_usd"] > 0


def test_vertex_signs_in_with_a_service_account(start, damda):
    fake = start(Vertex)
    account = samples.save(
        damda.folder, "account.json", json.dumps(fake.service_account()).encode()
    )
    damda.environment |= {
        "GOOGLE_APPLICATION_CREDENTIALS": str(account),
        "GOOGLE_CLOUD_LOCATION": "europe-west4",
        "GOOGLE_VERTEX_BASE_URL": fake.origin,
    }
    damda.chat("Hello", "And again", arguments=("-m", f"vertex/{fake.seeing}"))
    assert (len(fake.on("token")), len(fake.chats)) == (1, 2)


def test_on_a_router_a_makers_name_begins_the_models(start, damda):
    fake = start(OpenRouter)
    damda.environment |= {fake.variable: fake.key, "OPENROUTER_BASE_URL": fake.url}
    damda.configure(model=f"openrouter/{fake.seeing}")
    damda.ask("-m", fake.blind, "Hello")
    assert fake.chats[-1].model == "deepseek/deepseek-v4-pro"


@pytest.mark.parametrize("conversation", [None, "trip"])
@pytest.mark.parametrize("vendor", SERVICES)
def test_two_tool_loops_in_a_row(start, damda, serve, vendor, conversation):
    fake = start(vendor)
    damda.use(fake)
    app, messages = serve(), []
    for question in ("Weather?", "And now?"):
        fake.script(CALLING)
        messages += said(question)
        for following in (result(), []):
            message = app.chat(messages, conversation, tools=[WEATHER], seed=7)["choices"][0][
                "message"
            ]
            messages += [message, *following]
    assert messages[1]["reasoning_content"] == CALLING.reasoning
    replies = sent_replies(fake.chats[-1])
    if vendor is DeepSeek:
        assert [it["reasoning_content"] for it in replies] == [
            CALLING.reasoning,
            "",
            CALLING.reasoning,
        ]
    elif vendor is not Mistral:
        assert replies[-1]["reasoning"] == CALLING.reasoning
    if vendor is OpenRouter:
        assert [it["text"] for it in replies[-1]["reasoning_details"]] == [CALLING.reasoning]


def test_deepseek_under_another_name_is_learned_from_its_refusals(start, damda, serve):
    fake = start(DeepSeek)
    damda.configure(
        model=f"own/{fake.seeing}", providers={"own": fake.table() | {"kind": fake.kind}}
    )
    app = serve()
    fake.defaults["chat"] = CALLING
    for _ in range(2):
        app.chat(said("Hello", "Hi.", "Weather?"), tools=[WEATHER], tool_choice="required")
    assert len(fake.take_refusals()) == 2


def test_a_deployment_that_refuses_max_tokens_is_asked_once(start, damda, serve):
    fake = start(AzureChat)
    damda.use(fake)
    app = serve()
    for _ in range(2):
        app.chat("Hello", max_tokens=50)
    assert fake.chats[-1].body["max_completion_tokens"] == 50
    assert len(fake.take_refusals()) == 1


def test_kimi_sees_its_own_form_of_ids(start, damda, serve):
    fake = start(OpenRouter)
    damda.use(fake, fake.numbering)
    app = serve()
    fake.script(CALLING)
    app.chat("Weather?", "trip", tools=[WEATHER])
    app.chat(result(), "trip", tools=[WEATHER])
    assert fake.chats[-1].parts("tool_result")[0].id == "functions.weather:0"


def test_openrouter_gets_cache_marks_and_files_and_names_the_cost(start, damda, serve):
    fake = start(OpenRouter)
    fake.describe_apart()
    damda.use(fake)
    app = serve(system_prompt="Be brief.", multimodal={"video": {"native_input": True}})
    app.chat(with_file(samples.blank_pdf(), "scan.pdf"), "trip")
    fake.script(Answer("Rain today.", sources=["https://example.com/rain"]))
    answer = app.chat("And the weather?", "trip")
    call = fake.chats[-1]
    assert (
        call.parts("pdf") and [part.text for part in call.parts() if part.is_marked][-1] == "Fine."
    )
    cited = answer["choices"][0]["message"]["annotations"][0]["url_citation"]
    assert cited["url"] == "https://example.com/rain"
    assert answer["damda"]["cost_usd"] == fake.cost
    (row,) = app.get("/api/usage")["data"]
    assert row["cost_usd"] == pytest.approx(row["calls"] * fake.cost)
    app.chat(with_file(samples.video("mp4"), "clip.mp4"), model=f"openrouter/{fake.watching}")
    assert fake.chats[-1].parts("video")


def test_a_model_that_takes_no_pictures_is_sent_one_only_once(start, damda):
    fake = start(Groq)
    damda.use(fake, fake.blind)
    damda.configure(vision_model=f"groq/{fake.seeing}")
    fake.defaults["describe"] = "A teal square."
    for colour in ("teal", "red"):
        photo = samples.save(damda.folder, "photo.png", samples.picture(colour=colour))
        assert damda.ask("-a", photo, "What is this?")["text"] == "Fine."
        assert "A teal square." in fake.chats[-1].text
    assert len(fake.take_refusals()) == 1


def test_one_faulty_picture_does_not_blind_a_model(start, damda):
    fake = start(Groq)
    fake.describe_apart()
    damda.use(fake)
    damda.configure(vision_model=f"groq/{fake.seeing}")
    photo = samples.save(damda.folder, "photo.png", samples.picture())
    fake.script(Failure("invalid", "invalid image data"))
    for _ in range(2):
        damda.ask("-a", photo, "What is this?")
    assert fake.chats[-1].parts("image")


@pytest.mark.parametrize("vendor", [Mistral, OpenRouter])
def test_an_error_keeps_its_reason_and_a_rate_limit_its_status(start, damda, serve, vendor):
    fake = start(vendor)
    damda.use(fake)
    app = serve()
    fake.script(Failure("invalid", "the moon is too full"))
    assert "the moon is too full" in refusal(app.complete("Hello"), 400)["message"]
    fake.defaults["chat"] = Answer("Half", breaks="error")
    refusal(app.complete("Hello"), 429)
