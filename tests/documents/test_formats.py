"""Text in any encoding, web pages, mail, archives, and the formats of other office programs."""

import csv
import re
from email.message import EmailMessage

import pytest

from documents.files import archive, paragraph, saved, word
from program import ROOT
from samples import FIXTURES

SHARED = ROOT.parent / "shared/documents"


@pytest.mark.parametrize(
    ("encoding", "table"),
    [
        ("cp949", "상호,금액\n푸른서점 서면점,18000\n바다식당,42000"),
        ("gbk", "名称,金额\n北京新华书店,180\n广州茶叶公司,42"),
        ("shift_jis", "店名,金額\n東京の本屋さん,1800\nさくら食堂,420"),
        ("cp1252", "Name;Betrag\nGrüne Mühle;18,00 €\nCafé Köln;4,20 €"),
        ("utf-16", "Name\tSum\n푸른서점\t18"),
    ],
)
def test_a_table_reads_the_same_in_any_encoding(fit, encoding, table):
    data = table.replace("\n", "\r\n").encode(encoding)
    assert fit("a.csv", data).text == fit("export.xls", data).text == table


def test_a_web_page_is_its_text(fit):
    page = (
        b"<!DOCTYPE html><style>p{}</style><script>count()</script><h2>Hours</h2>"
        b"<p>Tea &amp; cake, <s>4</s> 3 m<sup>2</sup></p><ol start=4><li>Ring</li></ol>"
        b"<table><tr><th colspan=2>Day<th>To<tr><td>Mon<td><td>18:00</table>"
    )
    expected = (
        "## Hours\n\nTea & cake, ~~4~~ 3 m<sup>2</sup>\n\n4. Ring\n\n"
        "| Day | ← | To |\n|---|---|---|\n| Mon |  | 18:00 |"
    )
    assert fit("a.html", page).text == fit("saved.xls", page).text == expected
    assert fit("source.txt", page).text == page.decode()


def test_rtf_is_its_text_in_each_fonts_encoding(fit):
    japanese = "".join(f"\\'{byte:02x}" for byte in "東京".encode("shift_jis"))
    rtf = (
        r"{\rtf1\ansi{\fonttbl{\f0 Arial;}{\f1\fcharset128 Mincho;}}\f0 Cr\'e8me {\f1 %s} \u8364?5}"
    )
    assert fit("a.doc", (rtf % japanese).encode()).text == "Crème 東京 €5"


def test_a_mail_is_decoded_with_its_attachments(fit):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "desk@example.com", "견적서"
    mail.set_content("금요일까지 보내 주세요.", charset="euc-kr", cte="base64")
    attached = saved(word(paragraph("Quote QT-7741")))
    mail.add_attachment(attached, "application", "octet-stream", filename="견적.docx")
    text = fit("upload", bytes(mail)).text
    assert "견적서" in text and "금요일까지 보내 주세요." in text and "base64" not in text
    assert text.endswith("[file 견적.docx]\nQuote QT-7741")


def test_an_archive_gives_its_files_and_names_those_that_it_cannot(fit):
    seen = fit("a.zip", archive({"a/b.docx": saved(word(paragraph("Inner"))), "c.bin": b"\0\1"}))
    assert "[file a/b.docx]\nInner" in seen.text and "c.bin was left out" in seen.notes


def test_hwpx_is_read(fit):
    section = (
        '<hs:sec xmlns:hs="http://www.hancom.co.kr/hwpml/2011/section" '
        'xmlns:hp="http://www.hancom.co.kr/hwpml/2011/paragraph">'
        "<hp:p><hp:run><hp:t>예산 3,200만 원</hp:t></hp:run></hp:p></hs:sec>"
    )
    manifest = (
        '<opf:package xmlns:opf="http://www.idpf.org/2007/opf/"><opf:manifest>'
        '<opf:item id="section0" href="Contents/section0.xml" media-type="application/xml"/>'
        '</opf:manifest><opf:spine><opf:itemref idref="section0"/></opf:spine></opf:package>'
    )
    entries = {"Contents/content.hpf": manifest, "Contents/section0.xml": section}
    data = archive({"mimetype": "application/hwp+zip"} | entries)
    assert fit("upload", data).text == "예산 3,200만 원"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            (f"lease.{kind}", ["Lease terms", "10<sup>3</sup>", "부산", "| Deposit | 4,800 |"])
            for kind in ["docx", "doc", "odt", "rtf", "epub"]
        ),
        *(
            (f"ledger.{kind}", ["[sheet Rates]", "7.25%", "00731", "$2,400.50", "Billed in April"])
            for kind in ["xlsx", "xls", "ods"]
        ),
        *(
            (f"talk.{kind}", ["[slide 2]", "Crates shipped", "618", "notes: Thank the depot"])
            for kind in ["pptx", "ppt", "odp"]
        ),
    ],
)
def test_the_same_content_survives_each_format(fit, name, expected):
    text = fit("upload", (FIXTURES / name).read_bytes()).text
    assert [words for words in expected if words not in text] == [], text


def nested(depth):
    return archive({"inner.zip": nested(depth - 1)} if depth else {"a.txt": "core"})


@pytest.mark.parametrize(
    ("name", "make", "limit"),
    [
        ("a.zip", lambda: nested(6), "4 files deep"),
        ("a.zip", lambda: archive({f"{n}.txt": "x" for n in range(1100)}), "files in it"),
        ("a.zip", lambda: archive({"a.txt": " " * 60_000_000}), "unpacked size"),
        ("a.html", lambda: b"<div>" * 200_000, "256 levels"),
        ("a.rtf", lambda: rb"{\rtf1" + b"{" * 200_000, "256 levels"),
        ("a.docx", lambda: archive({"word/document.xml": "<a>" * 200_000}), "256 levels"),
        ("a.html", lambda: b"<table>" + b"<tr><td colspan=999 rowspan=999>x<td>y" * 9000, "cells"),
    ],
)
def test_a_container_past_its_limits_is_refused_by_name(fit, name, make, limit):
    assert limit in fit(name, make(), status=1)


def test_the_shared_documents_hold_what_they_must(fit):
    if not SHARED.exists():
        pytest.skip(f"{SHARED} is not there")
    rows = (SHARED / "CASES.tsv").read_text().splitlines()
    for case in csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_NONE):
        path = SHARED / case["file"]
        seen = fit(path.name, path.read_bytes())
        text = re.sub(r"[ \xa0]+", " ", seen.text)
        is_pictured = case["instead"] == "picture" and seen.pictures
        assert is_pictured or re.search(case["must"], text, re.IGNORECASE), case["file"]
        assert not (case["must_not"] and re.search(case["must_not"], text, re.IGNORECASE)), case[
            "file"
        ]
