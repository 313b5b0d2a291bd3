"""Every kind of file reaches every provider, as itself or as its fallback."""

import pytest

import samples
from fakes import Anthropic, Bedrock, Compatible, Gemini, Ollama, OpenAi
from fakes.fake import Model
from program import ROOT

SHARED = ROOT.parent / "shared/media"
NATIVE = {"audio": {"native_input": True}, "video": {"native_input": True}}


def send(damda, fake, *paths):
    """Gives the request, having checked that no file was refused."""
    before = len(fake.chats)
    answer = damda.ask(*(word for path in paths for word in ("-a", path)), "What is this?")
    assert [entry["error"] for entry in answer["report"]["attachments"]] == [None] * len(paths)
    return [call for call in fake.chats[before:] if "What is this?" in call.text][-1]


def test_pictures_of_every_format_arrive(damda, fake):
    names = ["scene_6.jpg", "scene_1.png", "scene_5.webp", "scene_animated.gif", "scene_2.avif"]
    names += ["scene_palette.bmp", "fax_g4.tif", "scene_6.heic"]
    call = send(damda, fake, *(samples.FIXTURES / name for name in names))
    assert len(call.parts("image")) == len(names)


def test_pictures_over_the_limits_of_bytes_and_count_are_fitted(damda, fake):
    large = samples.save(damda.folder, "large.png", samples.noise(2200))
    assert len(send(damda, fake, large).parts("image")) == 1
    pictures = [samples.picture(colour=(10 * n, 0, 0)) for n in range(23)]
    paths = [samples.save(damda.folder, f"{n}.png", data) for n, data in enumerate(pictures)]
    call = send(damda, fake, *paths)
    assert len(call.parts("image")) + call.text.count("<image_description") == len(paths)


def test_a_pdf_arrives_whole_or_as_text(damda, fake):
    path = samples.save(damda.folder, "계약서 (1).final.PDF", samples.blank_pdf())
    call = send(damda, fake, samples.FIXTURES / "mixed.pdf", path, samples.FIXTURES / "costs.xlsx")
    takes_pdf = "pdf" in fake.models[fake.seeing].takes
    assert len(call.parts("pdf")) == 2 * takes_pdf
    assert ('<document name="mixed.pdf"' in call.text) != takes_pdf
    assert '<document name="costs.xlsx"' in call.text


def test_pdfs_over_the_limits_of_pages_and_count_are_fitted(damda, fake):
    files = [samples.blank_pdf(pages=60, width=200 + n) for n in range(6)]
    paths = [samples.save(damda.folder, f"{n}.pdf", data) for n, data in enumerate(files)]
    call = send(damda, fake, *paths)
    assert len(call.parts("pdf")) == 6 or "5.pdf" in call.text


def test_sound_becomes_a_transcript_and_video_frames_with_one(damda, fake, listener):
    listener.script("In the note.", "In the clip.", route="transcribe")
    clip = samples.save(damda.folder, "clip.mov", samples.video("mov"))
    call = send(damda, fake, samples.EXAMPLES / "question.ogg", clip)
    assert "In the note." in call.text and "In the clip." in call.text
    assert len(call.parts("image")) == 2 and not call.parts("audio") + call.parts("video")


def test_a_model_that_cannot_see_gets_a_description(damda, fake):
    damda.use(fake, fake.blind)
    damda.configure(vision_model=f"{fake.name}/{fake.seeing}")
    fake.defaults["chat"] = lambda call: "A teal square." if call.parts("image") else "Fine."
    call = send(damda, fake, samples.save(damda.folder, "a.png", samples.picture()))
    assert call.model == fake.blind and "A teal square." in call.text
    # These two say nothing of what a model takes, so the first request finds it out.
    assert len(fake.take_refusals()) == isinstance(fake, OpenAi | Gemini)


@pytest.mark.parametrize("vendor", [OpenAi, Gemini, Ollama, Bedrock, Compatible])
def test_a_model_that_hears_gets_the_sound(damda, start, listener, vendor):
    fake = start(vendor)
    name = damda.use(fake, fake.hearing)
    damda.configure(multimodal=NATIVE)
    if vendor is Bedrock:
        damda.configure(models={name: {"input": ["text", "audio"]}})
    call = send(damda, fake, samples.save(damda.folder, "note.m4a", samples.speech("m4a")))
    assert len(call.parts("audio")) == 1 and "Spoken words." not in call.text


@pytest.mark.parametrize(
    ("vendor", "model"),
    [(Gemini, Gemini.seeing), (Bedrock, Bedrock.watching), (Compatible, Compatible.hearing)],
)
def test_a_model_that_watches_gets_the_video(damda, start, listener, vendor, model):
    fake = start(vendor)
    damda.use(fake, model)
    damda.configure(multimodal=NATIVE)
    call = send(damda, fake, samples.save(damda.folder, "clip.mov", samples.video("mov")))
    assert len(call.parts("video")) == 1 and not call.parts("image")


def test_native_input_changes_nothing_for_a_model_that_cannot_hear(damda, start, listener):
    fake = start(Anthropic)
    damda.use(fake)
    damda.configure(multimodal=NATIVE)
    assert "Spoken words." in send(damda, fake, samples.EXAMPLES / "question.ogg").text


def test_the_configuration_comes_before_discovery_and_that_before_the_table(damda, start):
    fake = start(Anthropic)
    name = damda.use(fake)
    fake.models[fake.seeing] = Model("image", 150_000)

    def known():
        row = next(row for row in damda.lines("models", "list", "--json") if row["model"] == name)
        return row["input"], row["context_tokens"], row["prices"]["input"]

    assert known() == (["text", "image"], 150_000, 2)
    damda.configure(models={name: {"context_tokens": 9000}})
    assert known() == (["text", "image"], 9000, 2)


def test_every_shared_file_arrives(damda, fake, listener):
    if not SHARED.exists():
        pytest.skip(f"{SHARED} is not there")
    left_out = (".tsv", ".silk")
    paths = [
        p for p in sorted(SHARED.iterdir()) if p.suffix not in left_out and "silk" not in p.name
    ]
    for at in range(0, len(paths), 8):
        send(damda, fake, *paths[at : at + 8])
