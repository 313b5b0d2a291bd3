"""A document or recording that does not fit the window stays within reach."""

import re

import pytest

import samples
from documents.book import FACTS, book, holds
from fakes import Compatible
from fakes.script import Failure
from server.running import with_file

PAGES = 60
WINDOW = 12_000


@pytest.fixture
def model(start, damda):
    fake = start(Compatible)
    prices = {"input": 1.0, "output": 2.0}
    damda.configure(models={damda.use(fake): {"context_tokens": WINDOW, "prices": prices}})
    samples.save(damda.folder, "book.pdf", book(PAGES))
    return fake


def ask(damda, model, *arguments):
    """Gives the prompt and the report."""
    report = damda.ask("-c", "c", *arguments)["report"]
    prompt = [call for call in model.chats if call.turns[-1].text.endswith(arguments[-1])][-1].text
    assert len(prompt) // 4 < WINDOW
    return prompt, report


def test_a_question_gets_the_pages_that_it_needs_however_late(damda, model):
    damda.configure(memory={"max_recent_messages": 4})
    prompt, report = ask(damda, model, "-a", "book.pdf", "What is on page 52?")
    assert "[page 52]\nFolio F52X" in prompt and "An outline only" in prompt
    assert re.search("book.pdf: only these parts were sent: .*page 52", " ".join(report["notes"]))

    for remark in ["Tell me a joke", "What is 7 times 10?"] * 2:
        assert "[page " not in ask(damda, model, remark)[0].split("</recalled>")[-1]
    assert "An outline only" not in model.chats[-1].text
    assert "Folio F41X" in ask(damda, model, "And page 41?")[0]
    for _, value, question in FACTS[1::6]:
        assert holds(ask(damda, model, question)[0], value), question


def test_the_first_question_finds_its_page_by_meaning(damda, model):
    _, value, question = FACTS[17]
    assert holds(ask(damda, model, "-a", "book.pdf", question)[0], value)


def test_a_summary_reads_every_page_and_reports_its_cost(damda, model):
    def take_notes(call):
        folios = re.findall(r"F\d+X", call.text)
        return f"From {folios[0]} to {folios[-1]}." if "Write notes" in call.text else "Fine."

    model.defaults["chat"] = take_notes
    prompt, report = ask(damda, model, "-a", "book.pdf", "Summarize this")
    steps = [call for call in model.chats if "Write notes" in call.text]
    read = sorted(int(number) for call in steps for number in re.findall(r"F(\d+)X", call.text))
    assert read == list(range(1, PAGES + 1)) and f"to F{PAGES}X." in prompt
    note = f"page 1 to page {PAGES} were read in {len(steps)} calls of \\d+ tokens in all, for \\$0"
    assert re.search(note, " ".join(report["notes"]))


def test_a_stateless_request_gets_its_pages_too(damda, model, serve):
    serve().chat(with_file(book(PAGES), "book.pdf", "Quote page 57."))
    assert "[page 57]\nFolio F57X" in model.chats[-1].text


def talk(secs):
    """Two seconds of something like speech in every three."""
    sound = f"aevalsrc='sin(1900*t)*sin(19*t)*lt(mod(t,3),2)/2':d={secs}:s=8000"
    return samples.ffmpeg("flac", "-f", "lavfi", "-i", sound)


def test_only_the_administrator_has_wider_limits_and_a_setting_binds_all(
    damda, model, listener, serve
):
    path = samples.save(damda.folder, "meeting.flac", talk(330))
    done = damda.run("ask", "-a", path, "What was agreed?")
    stamps = re.findall(r"\[(\d+):\d\d\] Spoken words", model.chats[-1].text)
    assert stamps[0] == "0" and len(stamps) == 6 and "Transcribing: " in done.stderr

    app = serve()
    for caller, error in [(app, "over the limit of 300 s"), (app.server.admin, "None")]:
        label = caller.post("/api/conversations", {}).json()["id"]
        form = {"file": ("a.flac", path.read_bytes()), "text": (None, "Well?")}
        answer = caller.request("POST", f"/api/conversations/{label}/messages", files=form).json()
        assert error in str(answer["report"]["attachments"][0]["error"])

    damda.configure(multimodal={"audio": {"max_duration_secs": 300}})
    assert "over the limit of 300 s" in damda.run("ask", "-a", path, "Well?").stderr


def test_a_transcription_that_fails_goes_on_where_it_stopped(damda, model, listener):
    path = samples.save(damda.folder, "meeting.flac", talk(170))
    listener.script("First.", Failure("invalid"), route="transcribe")
    damda.run("ask", "-c", "c", "-a", path, "What was agreed?")
    damda.run("ask", "-c", "c", "-a", path, "And now?")
    assert "[0:00] First." in model.chats[-1].text and len(listener.on("transcribe")) == 4


def test_subtitles_have_the_times_of_the_speech(damda, model, listener, serve):
    create = serve().sdk.audio.transcriptions.create
    listener.defaults["transcribe"] = "A <b>\n\nline."
    asked = {"model": "whisper-1", "file": ("a.flac", talk(20))}
    verbose = create(**asked, response_format="verbose_json")
    spans = [(round(segment.start), round(segment.end)) for segment in verbose.segments]
    assert verbose.duration == 20 and spans[0][0] == 0 and spans[-1][1] == 20
    assert all(start % 3 == 0 and end % 3 == 2 and end - start <= 8 for start, end in spans)

    for kind in ["srt", "vtt"]:
        path = samples.save(
            damda.folder, f"a.{kind}", create(**asked, response_format=kind).encode()
        )
        cues = re.findall(r"Dialogue: 0,0:00:(\d\d)", samples.ffmpeg("ass", "-i", path).decode())
        assert [int(start) for start in cues] == [int(it.start) for it in verbose.segments]
