"""`damda extract`, on a folder of files."""

import csv
import json
import signal
import subprocess

import samples
from extraction import pages
from fakes import Failure, Silence
from program import BINARY, ROOT
from server.running import until


def receipts(damda, *stores):
    (damda.folder / "box").mkdir()
    for number, store in enumerate(stores):
        text = f"{store}\n2026-03-04\nMilk  9.00\nTotal  9.00\nCash  10.00\nChange  1.00\n"
        samples.save(damda.folder, f"box/{number}.txt", text.encode())


def answer(store):
    return json.dumps({"storeName": store, "date": "2026-03-04", "totalAmount": 9})


def test_a_folder_is_read_past_bad_files_and_nothing_is_kept(damda, korean):
    pages.save(damda, "box/a.jpg", pages.ENGLISH)
    samples.save(damda.folder, "box/b.jpg", b"\xff\xd8\xff\xe0 cut off")
    pages.save(damda, "box/c.png", [row for row in pages.ENGLISH if "Date" not in row])
    pages.save(damda, "box/march/d.pdf", pages.KOREAN)
    samples.save(damda.folder, "box/.DS_Store", b"\0")
    done = damda.run("extract", "box", "--schema", pages.SCHEMA, "--csv", "all.csv", status=1)

    good, broken, undated, scan = map(json.loads, done.stdout.splitlines())
    assert set(good) == {"file", "value", "evidence", "notes"}
    assert (good["file"], good["value"]) == ("box/a.jpg", pages.ENGLISH_VALUE)
    assert broken["error"] and broken["value"] is None
    assert "date" in undated["error"] and undated["value"]["totalAmount"] == 12
    assert scan["value"] == pages.KOREAN_VALUE and scan["evidence"][0]["page"] == 1
    assert "4 of 4 files done, 2 failed, cost $0.0000" in done.stderr

    table = (damda.folder / "all.csv").read_bytes()
    assert table.startswith(b"\xef\xbb\xbffile,storeName,date,totalAmount,error,notes\r\n")
    assert table.endswith("box/march/d.pdf,한빛마트,2026-03-04,12500,,\r\n".encode())
    assert damda.lines("conversations", "list", "--json") == []
    files = [file for file in damda.home.rglob("*") if file.is_file()]
    assert not [file for file in files if b"Harbour" in file.read_bytes()]


def test_the_table_holds_no_formula_and_is_saved_like_any_file(damda, upstream):
    stores = ["=1+1", "+SUM(A1)", "-2+3", "@A1", "\t=1", 'Plain, "quoted"']
    receipts(damda, *stores)
    upstream.script(*map(answer, stores))
    damda.run("extract", "box", "--schema", pages.SCHEMA, "--csv", "all.csv", "--jobs", 1)
    path = damda.folder / "all.csv"
    with path.open(encoding="utf-8-sig", newline="") as table:
        cells = [row["storeName"] for row in csv.DictReader(table)]
    assert cells == [f"'{store}" for store in stores[:-1]] + stores[-1:]
    assert path.stat().st_mode == (damda.folder / "box/0.txt").stat().st_mode


def test_an_interrupted_run_goes_on_without_paying_again(damda, upstream):
    receipts(damda, "North Shop", "South Shop", "East Shop")
    upstream.script(answer("North Shop"), Silence(), answer("South Shop"), answer("East Shop"))
    arguments = ["extract", "box", "--schema", pages.SCHEMA, "--jobs", "1"]
    with subprocess.Popen([BINARY, *arguments], env=damda.environment, cwd=damda.folder) as first:
        until(lambda: len(upstream.chats) == 2)
        first.send_signal(signal.SIGINT)
    assert first.returncode == 1
    stores = [row["value"]["storeName"] for row in damda.lines(*arguments)]
    assert (stores, len(upstream.chats)) == (["North Shop", "South Shop", "East Shop"], 4)


def test_only_the_file_whose_model_failed_is_tried_again(damda, upstream):
    receipts(damda, "North Shop", "South Shop")
    upstream.script(Failure("quota"), answer("South Shop"), answer("North Shop"))
    arguments = ["extract", "box", "--schema", pages.SCHEMA, "--jobs", "1"]
    assert ["error" in row for row in damda.lines(*arguments, status=1)] == [True, False]
    stores = [row["value"]["storeName"] for row in damda.lines(*arguments)]
    assert (stores, len(upstream.chats)) == (["North Shop", "South Shop"], 3)


def test_a_table_that_cannot_be_written_is_refused_before_the_work(damda, upstream):
    receipts(damda, "North Shop")
    done = damda.run("extract", "box", "--schema", pages.SCHEMA, "--csv", "no/all.csv", status=2)
    assert "no/all.csv" in done.stderr and not upstream.chats


def test_a_receipts_values_need_no_model_but_ocr_whatever_there_is_to_recall(damda, ocr):
    damda.environment["HF_HUB_CACHE"] = str(damda.folder / "no-models")
    examples = ROOT / "examples"
    for _ in range(2):
        asked = ["-a", examples / "receipt.jpg", "--schema", examples / "receipt.json", "--json"]
        [answer] = damda.lines("ask", *asked)
        assert json.loads(answer["text"])["totalAmount"] == 23.4
        assert answer["report"]["notes"] == []
