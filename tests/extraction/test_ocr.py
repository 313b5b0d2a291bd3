"""The print in pictures and scans is read, given to models that need it, and searchable."""

import json

import pytest

import samples
from extraction import pages


def text_read(damda, file):
    [row] = damda.lines("media", "fit", file, "--for", "local", "--out", "out", "--json")
    return "\n".join(part["text"] for part in row["parts"] if part["type"] == "text")


@pytest.mark.parametrize("angle", [0, 7, 90, 180, 262])
def test_rows_are_read_in_order_however_the_page_lies(damda, ocr, angle):
    text = text_read(damda, pages.save(damda, "page.jpg", pages.ENGLISH, angle=angle))
    rows = [row.split() for row in text.splitlines()]
    assert rows[-3:] == [["TOTAL", "£12.00"], ["Cash", "20.00"], ["Change", "8.00"]], text
    assert ["Harbour", "Hardware", "Ltd"] in rows


@pytest.mark.parametrize(
    "rows",
    [
        ["欢迎光临本店", "今天的营业时间到晚上九点"],
        ["ご来店ありがとうございます", "営業時間は九時までです"],
        ["오늘은 저녁까지 영업합니다", "방문해 주셔서 감사합니다"],
    ],
    ids=["chinese", "japanese", "korean"],
)
def test_east_asian_scripts_are_read(damda, korean, rows):
    text = text_read(damda, pages.save(damda, "sign.png", rows))
    assert "".join("".join(rows).split()) in "".join(text.split())


def test_korean_with_no_reader_is_said_to_be_unread(damda, ocr):
    damda.environment["PATH"] = ""
    photo = pages.save(damda, "page.png", pages.KOREAN)
    error = damda.run("ask", "-a", photo, "--schema", pages.SCHEMA, status=1).stderr
    assert "could not be read" in error and "Tesseract" in error


@pytest.mark.parametrize("name", ["scan.pdf", "scan.tiff"])
def test_a_blind_model_gets_each_scanned_page(damda, ocr, upstream, name):
    scan = pages.save(damda, name, pages.LETTER, pages.ENGLISH)
    damda.configure(vision_model=damda.settings["model"])
    damda.ask("-m", f"{upstream.name}/{upstream.blind}", "-a", scan, "Read it.")
    prompt = upstream.chats[-1].text
    assert prompt.index("Riverside Walking Club") < prompt.index("Harbour Hardware Ltd")


def test_a_seeing_model_gets_only_the_picture_and_search_finds_its_print(damda, ocr, upstream):
    answer = damda.ask("-a", pages.save(damda, "IMG_1.jpg", pages.ENGLISH), "Keep this.")
    assert upstream.chats[0].parts("image") and "Harbour" not in upstream.chats[0].text
    assert "OCR" not in json.dumps(answer["report"])
    assert "IMG_1.jpg" in damda.run("memory", "search", "the receipt from Harbour Hardware").stdout


def test_print_is_read_once(damda, ocr):
    photo = pages.save(damda, "page.jpg", pages.ENGLISH)
    damda.run("ask", "-a", photo, "--schema", pages.SCHEMA)
    files = [file for file in (damda.home / "derived").rglob("*") if file.is_file()]
    [kept] = [file for file in files if b"confidences" in file.read_bytes()]
    kept.write_bytes(kept.read_bytes().replace(b"Harbour", b"Seaside"))
    again = damda.run("ask", "-a", photo, "--schema", pages.SCHEMA)
    assert json.loads(again.stdout)["storeName"] == "Seaside Hardware Ltd"


def test_pages_past_the_limit_are_named(damda, ocr):
    damda.configure(multimodal={"ocr": {"max_pages": 1}})
    scan = pages.save(damda, "scan.pdf", pages.LETTER, pages.ENGLISH)
    error = damda.run("ask", "-a", scan, "--schema", pages.SCHEMA, status=1).stderr
    assert "multimodal.ocr.max_pages" in error


@pytest.mark.parametrize("has_ocr", [True, False])
def test_the_readme_command_works_with_and_without_the_models(damda, request, has_ocr):
    if has_ocr:
        request.getfixturevalue("ocr")
    else:
        damda.configure(multimodal={"ocr": {"detector": str(damda.folder / "nowhere")}})
    files = ["-a", samples.EXAMPLES / "receipt.jpg", "-a", samples.EXAMPLES / "question.ogg"]
    done = damda.run("ask", "-c", "demo", *files)
    assert "23.40" in done.stdout
    assert ("not read by OCR" in done.stderr) != has_ocr


def test_the_doctor_reads_a_sample_and_the_models_are_listed(damda, korean):
    checks = {row["check"]: row for row in damda.lines("doctor", "multimodal", "--json")}
    assert [checks[name]["state"] for name in ("OCR", "Korean OCR")] == ["ok", "ok"]
    detector = damda.settings["multimodal"]["ocr"]["detector"]
    assert detector in damda.run("models", "list").stdout
    assert detector in damda.run("models", "pull").stdout
