"""Each vendor's own SDK reads its fake's replies, streams and errors."""

import base64

import anthropic
import botocore.exceptions
import ollama
import openai
import pytest
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core.api_error import ApiError
from google.genai import errors as gemini_errors

import fakes
import samples
from fakes import Answer, Failure, ToolCall, Usage, vectors
from sdk import clients

SDK_ERRORS = (
    anthropic.APIError,
    openai.APIError,
    gemini_errors.APIError,
    ollama.ResponseError,
    botocore.exceptions.ClientError,
)
CALLS = [ToolCall("call_1", "weather", {"city": "부산"}), ToolCall("call_2", "weather", {})]


@pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
def test_a_tool_loop_is_read_and_its_replay_is_accepted(fake, streams):
    usage = Usage(prompt=500, completion=40, cached=300, written=50, reasoning=10)
    fake.script(Answer("Let me look. 잠깐만요.", "Two cities.", CALLS, usage=usage), "Sunny.")
    read = clients.ask(fake, streams)
    assert (read.text, read.reasoning) == ("Let me look. 잠깐만요.", "Two cities.")
    assert read.arguments == [call.arguments for call in CALLS]
    assert read.tokens == (500, 40)
    assert clients.ask(fake, streams, read.replay).text == "Sunny."
    assert len(fake.chats[1].parts("tool_result")) == 2


def test_an_error_is_read(fake):
    fake.script(Failure("rate", "slow down"))
    with pytest.raises(SDK_ERRORS, match="slow down") as raised:
        clients.ask(fake)
    if isinstance(fake, fakes.Bedrock):
        assert raised.value.response["Error"]["Code"] == "ThrottlingException"
    else:
        assert (getattr(raised.value, "status_code", None) or raised.value.code) == 429


def test_an_error_inside_a_stream_is_read(fake):
    fake.script(Answer("Half of it", breaks="error"))
    # OpenAI's SDK hands `response.failed` to its caller, and then misses the final event.
    expected = RuntimeError if isinstance(fake, fakes.OpenAi) else SDK_ERRORS
    with pytest.raises(expected):
        clients.ask(fake, streams=True)


def test_the_lists_of_models_are_read(start):
    claude, gemini, local = start(fakes.Anthropic), start(fakes.Gemini), start(fakes.Ollama)
    models = clients.anthropic_client(claude).models
    assert [model.id for model in models.list()] == list(claude.models)
    assert not models.retrieve(claude.blind).capabilities.image_input.supported
    with clients.gemini_client(gemini) as client:
        assert len(list(client.models.list())) == len(gemini.models)
        assert client.models.get(model=gemini.blind).input_token_limit == 32_000
    client = clients.ollama_client(local)
    assert [model.model for model in client.list().models] == list(local.models)
    assert "vision" in client.show(local.seeing).capabilities
    assert client.embed("all-minilm:22m", ["a dog"]).embeddings == [vectors.embed("a dog")]
    for fake in start(fakes.OpenAi), start(fakes.Compatible):
        assert [model.id for model in clients.openai_client(fake).models.list()] == list(
            fake.models
        )


def test_openai_media_is_read(start):
    fake, sound, picture = start(fakes.OpenAi), samples.speech("wav"), samples.picture()
    client = clients.openai_client(fake)
    fake.script(Answer(file=sound), route="speech")
    fake.script(Answer(file=picture), Answer(finish="refused"), route="image")
    fake.script(Answer("Hello.", file=sound))

    heard = client.audio.transcriptions.create(
        model="gpt-transcribe", file=("note.wav", sound), languages=["ko"]
    )
    assert (heard.text, fake.calls[-1].language) == ("Spoken words.", "ko")
    assert fake.calls[-1].parts("audio")[0].data == sound
    assert (
        client.audio.speech.create(model="gpt-4o-mini-tts", input="Hi", voice="ash").read() == sound
    )
    drawn = client.images.generate(model="gpt-image-2.6-flare", prompt="A cat")
    assert base64.b64decode(drawn.data[0].b64_json) == picture
    with pytest.raises(
        openai.BadRequestError, check=lambda error: error.code == "moderation_blocked"
    ):
        client.images.generate(model="gpt-image-2.6-flare", prompt="A cat")
    embedded = client.embeddings.create(
        model="text-embedding-3-small", input=["a dog"], encoding_format="float"
    )
    assert embedded.data[0].embedding == vectors.embed("a dog")
    spoken = client.chat.completions.create(
        model=fake.hearing,
        messages=[{"role": "user", "content": "Hi"}],
        modalities=["text", "audio"],
        audio={"voice": "ash", "format": "wav"},
    ).choices[0]
    assert base64.b64decode(spoken.message.audio.data) == sound


def test_gemini_media_is_read(start):
    fake, picture = start(fakes.Gemini), samples.picture()
    fake.script(Answer(file=picture), Answer(finish="refused"), route="image")
    fake.script(Answer(file=samples.speech("pcm")), route="speech")
    with clients.gemini_client(fake) as client:
        generate = client.models.generate_content
        drawn = generate(model="gemini-3.1-flash-image", contents="A cat")
        assert drawn.parts[0].inline_data.data == picture
        blocked = generate(model="gemini-3.1-flash-image", contents="A cat")
        assert blocked.prompt_feedback.block_reason == "PROHIBITED_CONTENT"
        config = {"response_modalities": ["AUDIO"], "speech_config": "Kore"}
        spoken = generate(model="gemini-3.8-flash-tts", contents="Hi", config=config)
        assert spoken.parts[0].inline_data.data == samples.speech("pcm")
        embedded = client.models.embed_content(model="gemini-embedding-001", contents=["a dog"])
        assert embedded.embeddings[0].values == vectors.embed("a dog")


def test_bedrock_invokes_an_image_model_and_checks_the_signature(start):
    fake = start(fakes.Bedrock)
    fake.script(Answer(file=samples.picture()), route="image")
    request = {
        "modelId": "stability.stable-image-core-v1:1",
        "contentType": "application/json",
        "body": '{"prompt": "A cat"}',
    }
    body = clients.bedrock_client(fake).invoke_model(**request)["body"].read()
    assert base64.b64encode(samples.picture()) in body
    with pytest.raises(botocore.exceptions.ClientError, match="signature we calculated"):
        clients.bedrock_client(fake, secret="another").invoke_model(**request)
    assert len(fake.take_refusals()) == 1


def test_deepgram_is_read(start):
    fake = start(fakes.Deepgram)
    places = dict.fromkeys(["base", "production", "agent", "agent_rest"], fake.url)

    def transcribe(key, sound):
        client = DeepgramClient(api_key=key, environment=DeepgramClientEnvironment(**places))
        return client.listen.v1.media.transcribe_file(request=sound, model="nova-3", language="ko")

    heard = transcribe(fake.key, samples.speech("wav"))
    assert heard.results.channels[0].alternatives[0].transcript == "Spoken words."
    assert fake.calls[0].language == "ko"
    for key, sound, status in [("wrong", samples.speech("wav"), 401), (fake.key, b"text", 400)]:
        with pytest.raises(ApiError) as raised:
            transcribe(key, sound)
        assert raised.value.status_code == status
    assert len(fake.take_refusals()) == 2
