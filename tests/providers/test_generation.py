"""`/image` and `/voice`, and files inside a reply."""

from pathlib import Path

import pytest

import samples
from fakes import Answer, Bedrock, Compatible, Gemini, OpenAi, files

PAINTERS = [
    (OpenAi, "gpt-image-2.6-flare"),
    (Gemini, "gemini-3.1-flash-image"),
    (Bedrock, "stability.stable-image-core-v1:1"),
    (Compatible, "painter"),
]
SPEAKERS = [
    (OpenAi, "gpt-4o-mini-tts", "speech", "mp3"),
    (OpenAi, "gpt-audio-1.5", "chat", "wav"),
    (Gemini, "gemini-3.8-flash-tts", "speech", "pcm"),
    (Compatible, "speaker", "speech", "mp3"),
]


@pytest.fixture(params=PAINTERS, ids=lambda pair: pair[0].name)
def painter(request, damda, start):
    vendor, model = request.param
    fake = start(vendor)
    damda.use(fake)
    damda.configure(image_model=damda.connect(fake, model))
    return fake


def test_a_picture_is_saved_and_the_next_turn_sees_it(damda, painter):
    painter.script(Answer(file=samples.picture()), route="image")
    path = damda.run("ask", "-c", "a", "--out", "made", "/image a teal square").stdout.strip()
    assert Path(path).parent.name == "made" and path.endswith(".png")
    assert files.sniff((damda.folder / path).read_bytes()) == "image/png"
    assert painter.on("image")[0].text == "a teal square"
    damda.ask("-c", "a", "What did you draw?")
    assert len(painter.chats[0].parts("image")) == 1


@pytest.mark.parametrize("data", [b"\x89PNG, but no more", samples.noise(64)[:3000]], ids=len)
def test_a_file_that_is_no_picture_is_not_kept(damda, painter, data):
    painter.script(Answer(file=data), route="image")
    done = damda.run("ask", "/image a teal square", status=1)
    assert "cannot be used" in done.stderr and not list(damda.folder.glob("image*"))
    assert not [path for path in (damda.home / "media").rglob("*") if path.is_file()]


def test_a_refused_picture_is_explained_and_not_retried(damda, painter):
    painter.script(Answer(finish="refused"), route="image")
    assert "content policy" in damda.run("ask", "/image a teal square", status=1).stderr
    assert len(painter.on("image")) == 1


@pytest.mark.parametrize(("vendor", "model", "route", "form"), SPEAKERS)
def test_speech_is_saved_as_a_playable_file(damda, start, vendor, model, route, form):
    fake = start(vendor)
    damda.use(fake)
    damda.configure(speech_model=damda.connect(fake, model), speech_voice="sage")
    fake.script(Answer(file=samples.speech(form)), route=route)
    (made,) = damda.ask("/voice Good morning")["media"]
    assert made["type"] == "audio"
    assert files.sniff((damda.folder / made["path"]).read_bytes()) == made["mime"]
    (call,) = fake.on(route)
    assert call.turns[0].text == "Good morning" and b'"sage"' in call.raw


def test_a_picture_inside_a_reply_is_saved(damda, start):
    fake = start(Gemini)
    damda.use(fake)
    fake.script(Answer("Here it is.", file=samples.picture("JPEG")))
    words, path = damda.run("ask", "Draw.").stdout.splitlines()
    assert words == "Here it is." and (damda.folder / path).read_bytes()[:2] == b"\xff\xd8"


def test_an_audio_model_that_is_sent_text_answers_aloud(damda, start):
    fake = start(OpenAi)
    damda.use(fake, fake.hearing)
    fake.script(Answer("Hello there.", file=samples.speech("wav")))
    answer = damda.ask("Hello")
    assert (answer["text"], answer["media"][0]["type"]) == ("Hello there.", "audio")


def test_a_missing_or_unable_model_is_named(damda):
    assert "image_model" in damda.run("ask", "/image a cat", status=2).stderr
    damda.configure(speech_model="anthropic/claude-sonnet-5-5")
    assert "cannot speak" in damda.run("ask", "/voice Hello", status=2).stderr
