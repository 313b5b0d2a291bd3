"""Hosted speech to text."""

import pytest

import samples
from fakes import Anthropic, Compatible, Deepgram, Failure, Gemini, OpenAi

NOTE = samples.EXAMPLES / "question.ogg"


@pytest.fixture
def chat(damda, start):
    fake = start(Anthropic)
    damda.use(fake)
    return fake


@pytest.mark.parametrize(
    ("vendor", "named", "model"),
    [
        (OpenAi, None, "gpt-transcribe"),
        (Deepgram, None, "nova-3"),
        (Deepgram, "nova-2", "nova-2"),
        (Compatible, None, "whisper-1"),
    ],
)
@pytest.mark.parametrize("language", ["auto", "ko"])
def test_the_named_service_transcribes(damda, chat, start, vendor, named, model, language):
    service = start(vendor)
    damda.configure(providers={service.name: service.table()})
    audio = {"stt_provider": service.name, "stt_model": named, "stt_language": language}
    damda.configure(multimodal={"audio": audio})
    service.script(Failure("overloaded"), "합계가 얼마죠?", route="transcribe")
    damda.ask("-a", NOTE)
    call = service.on("transcribe")[-1]
    assert (call.model, call.language or "auto") == (model, language)
    assert "합계가 얼마죠?" in chat.chats[0].text


def test_the_chat_providers_own_model_listens(damda, start):
    fake = start(Gemini)
    damda.use(fake)
    damda.configure(multimodal={"audio": {"stt_provider": "provider"}})
    fake.script("What is the total?")
    damda.ask("-a", NOTE)
    heard, asked = fake.chats
    assert heard.parts("audio") and "What is the total?" in asked.text


def test_a_failed_transcript_costs_only_its_attachment(damda, chat, listener):
    listener.script(Failure("quota"), route="transcribe")
    answer = damda.ask("-a", NOTE, "Hello")
    assert answer["text"] == "Fine." and "credit" in answer["report"]["attachments"][0]["error"]


def test_a_key_in_the_environment_alone_sends_no_sound_away(damda, chat, start):
    service = start(OpenAi)
    damda.environment |= {"OPENAI_API_KEY": service.key, "OPENAI_BASE_URL": service.url}
    damda.ask("-a", NOTE)
    assert "receipt" in chat.chats[0].text and not service.calls
