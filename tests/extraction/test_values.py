"""A value comes from the attachment's text, with its evidence, or there is none."""

import json

import pytest

import samples
from extraction import pages
from program import ROOT
from server.running import said, with_file


def value_of(damda, file, schema=pages.SCHEMA):
    return json.loads(damda.run("ask", "-a", file, "--schema", schema).stdout)


def test_a_receipts_values_come_with_their_places(damda, ocr):
    photo = pages.save(damda, "page.jpg", pages.ENGLISH)
    answer = damda.ask("-a", photo, "--schema", pages.SCHEMA)
    assert json.loads(answer["text"]) == pages.ENGLISH_VALUE
    evidence = {entry["path"]: entry for entry in answer["report"]["evidence"]}
    assert list(evidence) == ["/storeName", "/date", "/totalAmount"]
    total = evidence["/totalAmount"]
    assert (total["found"], total["text"], total["file"]) == (True, "£12.00", "page.jpg")
    left, top, right, bottom = total["box"]
    # It is drawn at the right, in the ninth of twelve rows.
    assert 0.7 < left < right < 1 and top < 8.5 / 12 < bottom < top + 0.12


@pytest.mark.parametrize("angle", [0, 5, 180])
def test_a_korean_receipt_is_read(damda, korean, angle):
    photo = pages.save(damda, "page.jpg", pages.KOREAN, angle=angle)
    assert value_of(damda, photo) == pages.KOREAN_VALUE


@pytest.mark.parametrize(
    ("photo", "total"),
    [
        (samples.EXAMPLES / "receipt.jpg", 23.4),
        (ROOT.parent / "shared/media/receipt_photo.png", 14.5),
    ],
    ids=["example", "shared"],
)
def test_a_photographed_receipt_is_read_with_no_key(damda, ocr, photo, total):
    if not photo.exists():
        pytest.skip(f"{photo} is not there")
    assert value_of(damda, photo)["totalAmount"] == total


def test_a_missing_value_fails_by_name_and_the_rest_is_given(damda, ocr):
    photo = pages.save(damda, "page.jpg", [row for row in pages.ENGLISH if "Date" not in row])
    done = damda.run("ask", "-a", photo, "--schema", pages.SCHEMA, status=1)
    assert done.stdout == ""
    assert "no value for date" in done.stderr and '"totalAmount":12' in done.stderr
    [failure] = damda.lines("ask", "--json", "-a", photo, "--schema", pages.SCHEMA, status=1)
    assert failure["found"]["value"] == {"storeName": "Harbour Hardware Ltd", "totalAmount": 12}


@pytest.mark.parametrize("rows", [[], pages.LETTER], ids=["blank", "letter"])
def test_another_kind_of_picture_yields_no_value(damda, ocr, rows):
    photo = pages.save(damda, "page.png", rows)
    [failure] = damda.lines("ask", "--json", "-a", photo, "--schema", pages.SCHEMA, status=1)
    assert failure["found"]["value"] == {} and len(failure["found"]["missing"]) == 3


def test_without_ocr_nothing_is_invented(damda):
    damda.configure(multimodal={"ocr": {"enabled": False}})
    photo = samples.EXAMPLES / "receipt.jpg"
    done = damda.run("ask", "-a", photo, "--schema", pages.SCHEMA, status=1)
    assert done.stdout == "" and "multimodal.ocr.enabled" in done.stderr


@pytest.mark.parametrize(
    ("zone", "day"), [("America/Chicago", "2018-03-04"), ("Europe/Dublin", "2018-04-03")]
)
def test_a_date_in_figures_follows_the_time_zone_and_says_so(damda, zone, day):
    damda.configure(timezone=zone)
    text = b"Corner Shop\n03/04/2018\nMilk  9.00\nTotal  9.00\nCash  10.00\nChange  1.00\n"
    file = samples.save(damda.folder, "receipt.txt", text)
    done = damda.run("ask", "-a", file, "--schema", pages.SCHEMA)
    assert json.loads(done.stdout)["date"] == day
    assert "03/04/2018 was read as" in done.stderr


def test_a_hosted_models_value_is_kept_and_marked_if_it_is_not_printed(damda, ocr, upstream):
    value = pages.ENGLISH_VALUE | {"totalAmount": 12.5}
    upstream.script(json.dumps(value))
    photo = pages.save(damda, "page.jpg", pages.ENGLISH)
    done = damda.run("ask", "--json", "-a", photo, "--schema", pages.SCHEMA)
    answer = json.loads(done.stdout)
    assert json.loads(answer["text"]) == value
    assert [entry["found"] for entry in answer["report"]["evidence"]] == [True, True, False]
    assert "totalAmount 12.5" in done.stderr and "storeName" not in done.stderr


def test_the_api_refuses_with_what_was_found(damda, ocr, serve):
    photo = pages.save(damda, "page.jpg", [row for row in pages.ENGLISH if "Date" not in row])
    schema = {"name": "receipt", "schema": json.loads(pages.SCHEMA.read_text())}
    response = serve().complete(
        with_file(photo.read_bytes(), "page.jpg", "Read it."),
        response_format={"type": "json_schema", "json_schema": schema},
    )
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (422, "schema_not_satisfied")
    assert [entry["path"] for entry in error["found"]["missing"]] == ["/date"]
    assert error["found"]["value"]["totalAmount"] == 12


def test_plain_questions_rest_on_the_print(damda, ocr):
    photo = pages.save(damda, "page.jpg", pages.ENGLISH)
    assert "12.00" in damda.ask("-c", "shop", "-a", photo, "What is the total?")["text"]
    assert "Harbour Hardware" in damda.ask("-c", "shop", "Which shop was that?")["text"]
    letter = pages.save(damda, "letter.jpg", pages.LETTER)
    assert "cannot find" in damda.ask("-a", letter, "What is the tax?")["text"]


def test_a_korean_question_is_answered_or_declined_in_korean(damda, korean, serve):
    photo = pages.save(damda, "page.jpg", pages.KOREAN)
    assert "12,500" in damda.ask("-a", photo, "합계가 얼마예요?")["text"]
    reply = serve().chat(said("겨울에 가기 좋은 여행지를 추천해 줘"))["choices"][0]["message"]
    assert "답할 수 없습니다" in reply["content"] and "damda init" in reply["content"]
