"""The list of models, and the routes for speech, pictures and embeddings."""

import base64
import io
import math

import openai
import pytest
from PIL import Image

import samples
from fakes import Answer, Anthropic, Failure, Gemini, files
from server.running import Server, data_url, refusal


def test_only_what_the_configuration_names_is_offered(damda, upstream, serve, start):
    unnamed = start(Anthropic)
    damda.environment |= {"ANTHROPIC_API_KEY": unnamed.key, "ANTHROPIC_BASE_URL": unnamed.url}
    app = serve()
    names = [model.id for model in app.sdk.models.list()]
    assert names[0] == "server/small-vl" and "server/small" in names
    assert app.sdk.models.retrieve("server/small").owned_by == "server"
    assert app.chat("Hi", model="server/small")["model"] == "server/small"
    for name in (
        f"anthropic/{unnamed.seeing}",
        "local/HuggingFaceTB/SmolVLM-256M-Instruct",
        "local/../x",
    ):
        assert name not in names
        refusal(app.complete("Hi", model=name), 404, "model_not_found")
        refusal(app.post("/v1/embeddings", {"model": name, "input": "a"}), 404, "model_not_found")
    assert not unnamed.calls


def test_a_recording_of_any_format_is_transcribed(upstream, listener, serve):
    app = serve()
    create = app.sdk.audio.transcriptions.create
    heard = create(
        model="whisper-1", file=("a.txt", samples.speech("flac")), language="ko", prompt="p"
    )
    assert (heard.text, listener.calls[0].language) == ("Spoken words.", "ko")
    assert (
        heard.damda["attachments"][0]["detected"] == "audio/flac"
        and "`prompt`" in heard.damda["notes"][-1]
    )
    video = ("a.mp4", samples.video("mp4"))
    assert create(model="server/whisper-1", file=video, response_format="text") == "Spoken words."
    assert len(upstream.on("transcribe")) == 1
    assert list(create(model="whisper-1", file=video, stream=True))[-1].text == "Spoken words."
    for wrong in (
        {"file": ("a.wav", samples.picture())},
        {"file": video, "response_format": "xml"},
    ):
        with pytest.raises(openai.BadRequestError):
            create(model="whisper-1", **wrong)
    listener.script(Failure("rate", retry_after=900), route="transcribe")
    with pytest.raises(openai.RateLimitError):
        create(model="whisper-1", file=video, language="de")


def test_speech_comes_in_the_format_asked_for(start, damda, upstream, serve):
    gemini = start(Gemini)
    create = serve(
        speech_model=damda.connect(gemini, "gemini-3.8-flash-tts")
    ).sdk.audio.speech.create
    gemini.defaults["speech"] = Answer(file=samples.speech("pcm"))
    asked = {"model": "default", "voice": "alloy", "input": "Hello"}
    for form, mime in {
        "mp3": "mpeg",
        "opus": "ogg",
        "wav": "wav",
        "flac": "flac",
        "aac": "aac",
    }.items():
        response = create(**asked, response_format=form).response
        assert response.headers["content-type"] == f"audio/{mime}"
        assert files.sniff(response.content) == f"audio/{mime}"
    assert create(**asked, response_format="pcm").content == samples.speech("pcm")
    assert "`voice`" in response.headers["x-damda-notes"]

    upstream.script(Answer(file=samples.speech("mp3")), route="speech")
    create(model="speaker", voice="nova", input="Hello", speed=1.5)
    assert upstream.on("speech")[0].body.items() >= {"voice": "nova", "speed": 1.5}.items()


def test_pictures_are_made_and_not_kept(app, upstream, damda):
    upstream.defaults["image"] = Answer(file=samples.picture())
    made = app.sdk.images.generate(model="painter", prompt="A cat", n=2, size="1024x1024")
    assert [
        Image.open(io.BytesIO(base64.b64decode(image.b64_json))).size for image in made.data
    ] == [(64, 48)] * 2
    assert (
        upstream.on("image")[0].body["size"] == "1024x1024" and not (damda.home / "media").exists()
    )
    (linked,) = app.sdk.images.generate(model="painter", prompt="A cat", response_format="url").data
    assert linked.url.startswith("data:image/png;base64,")
    assert (
        "image_model"
        in refusal(app.post("/v1/images/generations", {"prompt": "A cat"}), 404)["message"]
    )
    upstream.script(Answer(finish="refused"), route="image")
    refusal(
        app.post("/v1/images/generations", {"model": "painter", "prompt": "?"}),
        400,
        "content_policy_violation",
    )


def test_embeddings_come_in_both_encodings(app):
    create = app.sdk.embeddings.create
    packed = create(model="embedder", input=["a cat", "a dog"])
    plain = create(model="embedder", input="a dog", encoding_format="float")
    assert packed.data[1].embedding == pytest.approx(plain.data[0].embedding)
    short = (
        create(model="embedder", input="a dog " + " ".join(map(str, range(99))), dimensions=8)
        .data[0]
        .embedding
    )
    assert (len(short), math.hypot(*short)) == (8, pytest.approx(1))
    assert refusal(app.post("/v1/embeddings", {"input": [[1, 10**9]]}), 400)["param"] == "input"
    assert app.get("/api/usage")["data"][0]["calls"] == 3


def test_a_new_installation_serves_its_embedded_models(damda):
    (damda.home / "config.toml").unlink()
    server = Server(damda)
    try:
        assert "no key for applications yet" in server.log and "damda keys create" in server.log
        sdk = server.caller("shop").sdk
        receipt = data_url((samples.EXAMPLES / "receipt.jpg").read_bytes())
        heard = sdk.audio.transcriptions.create(
            model="whisper-1", file=samples.EXAMPLES / "question.ogg"
        )
        content = [
            {"type": "image_url", "image_url": {"url": receipt}},
            {"type": "text", "text": heard.text},
        ]
        answer = sdk.chat.completions.create(
            model="default", messages=[{"role": "user", "content": content}]
        )
        assert "23.40" in answer.choices[0].message.content
        vectors = sdk.embeddings.create(model="text-embedding-3-small", input="a cat")
        assert len(vectors.data[0].embedding) == 384 and "in place of" in vectors.damda["notes"][0]
    finally:
        server.stop()
