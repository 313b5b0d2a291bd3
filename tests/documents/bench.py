"""Documents and recordings: beside markitdown, at two sizes, and facts in a long file.

Usage: PYTHONPATH=tests:scripts python tests/documents/bench.py COMMAND
The commands are `scale`, `facts`, and `peer CASES_FOLDER PYTHON`, whose PYTHON has `markitdown[all]`.
"""

import csv
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchlib import damda as run_damda
from benchlib import timed

import samples
from documents.book import FACTS, book, holds
from documents.files import paragraph, saved, sheet, word
from fakes import Compatible, Deepgram
from program import Damda


def is_right(case, text, has_picture):
    text = re.sub(
        r"[ \xa0]+", " ", re.sub(r"\\(?=[^\w\s])|\*|[\u200e\u200f\u202a-\u202e]", "", text)
    )
    found = (case["instead"] == "picture" and has_picture) or re.search(
        case["must"], text, re.IGNORECASE
    )
    return bool(found) and not (
        case["must_not"] and re.search(case["must_not"], text, re.IGNORECASE)
    )


def fit(path, out, home=None):
    return run_damda("media", "fit", path, "--for", "ollama", "--out", out, "--json", home=home)


def peer(folder, cases, python):
    rows = Path(cases, "CASES.tsv").read_text().splitlines()
    rows = list(csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_NONE))
    right, secs = [0, 0], [0.0, 0.0]
    for number, case in enumerate(rows):
        path = Path(cases, case["file"])
        ours = fit(path, folder / str(number))
        parts = json.loads(ours.out)["parts"]
        text = "\n".join(part["text"] for part in parts if part["type"] == "text")
        right[0] += is_right(case, text, any(part["type"] == "image" for part in parts))
        theirs = timed([python, "-m", "markitdown", path], statuses=(0, 1))
        right[1] += is_right(case, theirs.out, "![" in theirs.out and "base64..." not in theirs.out)
        secs = [secs[0] + ours.secs, secs[1] + theirs.secs]
    for name, count, took in zip(["damda", "markitdown"], right, secs, strict=True):
        print(f"{name}: {count} of {len(rows)} right, {took:.2f} s")
    script = (
        "import sys, time, contextlib, markitdown\nreader = markitdown.MarkItDown()\n"
        "began = time.perf_counter()\nfor path in sys.argv[1:]:\n"
        "    with contextlib.suppress(Exception): reader.convert(path)\n"
        "print(time.perf_counter() - began)"
    )
    warm = timed([python, "-c", script, *(Path(cases, row["file"]) for row in rows)])
    print(f"markitdown in one process, without its start: {float(warm.out):.2f} s")


def scale(folder):
    clause = "Clause {} says that the tenant waters the garden and pays for the water. " * 4
    makers = {
        "pdf": book,
        "docx": lambda pages: saved(
            word(*(paragraph(clause.format(*[n] * 4)) for n in range(8 * pages)))
        ),
        "xlsx": lambda pages: saved(
            sheet(*([f"Row {n}", n, n / 7, "open"] for n in range(50 * pages)))[0]
        ),
    }
    for kind, make in makers.items():
        for pages in (100, 1000):
            path = samples.save(folder, f"{pages}.{kind}", make(pages))
            run = fit(path, folder / f"{path.name}.out")
            print(f"{kind}, {pages} pages: {run.secs:.2f} s, {run.peak_mb:.0f} MB")
    damda, listener = Damda(folder), Deepgram()
    damda.connect(listener)
    damda.configure(multimodal={"audio": {"stt_provider": "deepgram"}})
    for minutes in (6, 60):
        loop = [
            "-stream_loop",
            "-1",
            "-i",
            samples.EXAMPLES / "question.ogg",
            "-t",
            str(60 * minutes),
        ]
        path = samples.save(
            folder, f"{minutes}.mp3", samples.ffmpeg("mp3", *loop, "-ar", "44100", "-ac", "2")
        )
        run = fit(path, folder / f"{path.name}.out", damda.home)
        print(f"mp3, {minutes} minutes: {run.secs:.2f} s, {run.peak_mb:.0f} MB")
    listener.close()


def facts(folder):
    """The data is put back after each question, so that every one is turn 2, or turn 30."""
    damda, model = Damda(folder), Compatible()
    damda.configure(models={damda.use(model): {"context_tokens": 32_000}})
    damda.ask("-c", "c", "-a", samples.save(folder, "book.pdf", book(300)), "Keep this at hand.")
    for turn, fillers in [(2, 0), (30, 28)]:
        for number in range(fillers):
            damda.ask("-c", "c", f"Unrelated: what is {number} times {number + 3}?")
        snapshot = folder / f"turn-{turn}"
        shutil.copytree(damda.home, snapshot)
        found, tokens = 0, 0
        for _, value, question in FACTS:
            before = len(model.chats)
            report = damda.ask("-c", "c", question)["report"]
            found += holds(model.chats[before].text, value)
            tokens += sum(count for part, count in report["tokens"].items() if part != "saved")
            shutil.rmtree(damda.home)
            shutil.copytree(snapshot, damda.home)
        print(f"turn {turn}: {found} of {len(FACTS)} in the prompt, {tokens // len(FACTS)} tokens")
    model.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"peer": peer, "scale": scale, "facts": facts}[sys.argv[1]](Path(scratch), *sys.argv[2:])
