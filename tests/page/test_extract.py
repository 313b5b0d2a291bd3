"""Files become rows, whose values can be traced and corrected."""

import csv
import io
import json
import unicodedata

from PIL import Image
from playwright.sync_api import expect

import samples
from documents.files import lines, pdf
from fakes import Failure
from page.browser import NARROW, Held, attach, downloaded, files_kept, press, sign_in
from server.running import refusal, until


def receipt(store="Corner Shop", total=23.4):
    return json.dumps({"store": store, "date": None, "total": total, "currency": None})


def table_in(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def stores(page):
    return page.locator(".results td[data-head=store] .value > span")


def test_files_become_rows_and_a_formula_stays_text(page, app, upstream):
    values = {
        "store": '=HYPERLINK("http://a.org","가게")',
        "date": " @now",
        "total": -3.5,
        "currency": None,
    }
    upstream.defaults["chat"] = json.dumps(values)
    sign_in(page, app, "#/extract")
    attach(page, "+one.png", samples.picture())
    attach(page, "odd.bin", bytes(range(256)))
    expect(stores(page)).to_have_text(values["store"])
    expect(page.locator(".results .bad")).to_contain_text("odd.bin")
    heads, row, _ = table_in(downloaded(page, "Download CSV")[1])
    assert heads == ["File", *values, "Notes"]
    assert row[:-1] == ["'+one.png", f"'{values['store']}", "' @now", "-3.5", ""]
    assert row[-1].startswith("not found in what could be read")
    first = json.loads(downloaded(page, "Download JSON")[1])[0]
    assert (first["file"], first["value"]) == ("+one.png", values)

    schema = page.get_by_role("textbox", name="JSON Schema")
    schema.fill("{")
    press(page, "Extract again")
    expect(page.locator(".columns .problem")).to_contain_text("not a JSON object")
    upstream.defaults["chat"] = '{"shop": {"city": "Busan"}}'
    schema.fill('{"type": "object"}')
    press(page, "Extract again")
    expect(page.locator(".results th")).to_have_text(["File", "shop.city", "Notes", "Action"])
    assert app.get("/api/conversations", user="web")["data"] == []


def test_rows_outlast_a_reload_and_only_those_that_need_it_are_read_again(page, app, upstream):
    upstream.script(
        receipt("One"), Failure("invalid"), receipt("Two"), Failure("invalid"), receipt("Uno")
    )
    sign_in(page, app, "#/extract")
    name = "영수증.txt"
    attach(page, unicodedata.normalize("NFD", name), b"One")
    expect(stores(page)).to_have_text(["One"])
    attach(page, "two.txt", b"Two")
    expect(page.locator(".results .bad")).to_be_visible()
    until(lambda: len(files_kept(page)) == 2)
    page.reload()
    expect(stores(page)).to_have_text(["One"])
    press(page, "Extract again")
    expect(stores(page)).to_have_text(["One", "Two"])
    assert len(upstream.chats) == 3
    press(page, f"Extract {name} again")
    expect(page.locator(".results .bad")).to_be_visible()
    expect(stores(page)).to_have_text(["One", "Two"])
    press(page, f"Extract {name} again")
    expect(stores(page)).to_have_text(["Uno", "Two"])
    assert table_in(downloaded(page, "Download CSV")[1])[1][:2] == [name, "Uno"]


def test_a_run_locks_its_schema_and_a_download_in_it_is_marked_as_partial(page, app, upstream):
    held = Held(receipt("Two"))
    upstream.script(receipt("One"), held)
    sign_in(page, app, "#/extract")
    attach(page, "one.txt", b"One")
    expect(stores(page)).to_have_text(["One"])
    attach(page, "two.txt", b"Two")
    held.wait()
    schema = page.get_by_role("textbox", name="JSON Schema")
    expect(page.get_by_text("are locked until")).to_be_visible()
    expect(schema).not_to_be_editable()
    expect(page.get_by_label("Model")).to_be_disabled()
    name, data = downloaded(page, "Download CSV (1 of 2)")
    assert name == "values-partial-1-of-2.csv"
    assert [row[0] for row in table_in(data)] == ["File", "one.txt"]
    press(page, "Stop")
    held.release()
    expect(page.get_by_text("Not read yet")).to_be_visible()
    expect(schema).to_be_editable()
    page.get_by_label("Model").select_option("server/small")
    expect(page.get_by_text("read with an earlier schema or model")).to_be_visible()
    upstream.defaults["chat"] = receipt("New")
    press(page, "Extract again")
    expect(stores(page)).to_have_text(["New", "New"])
    assert [call.model for call in upstream.chats[2:]] == ["small", "small"]


def test_a_typed_schema_is_kept_and_its_misspelt_keyword_is_named(page, app, upstream):
    sign_in(page, app, "#/extract")
    schema = page.get_by_role("textbox", name="JSON Schema")
    typed = json.dumps(
        {"properties": {"requird": {"tpye": "string"}}, "requird": ["a"], "x-own": 1}
    )
    schema.fill(typed)
    attach(page, "one.txt", b"One")
    expect(page.locator(".columns .problem")).to_have_text(
        "“tpye” is not a keyword of JSON Schema (at /properties/requird/tpye). "
        "“requird” is not a keyword of JSON Schema (at /requird)."
    )
    expect(page.get_by_text("Not read yet")).to_be_visible()
    assert upstream.chats == []
    page.get_by_label("Start from").select_option("invoice")
    expect(schema).not_to_have_value(typed)
    page.reload()
    page.get_by_label("Start from").select_option("own")
    expect(schema).to_have_value(typed)


def test_a_value_shows_its_place_and_one_without_evidence_is_corrected(page, app, upstream):
    upstream.script(receipt(total=99.5))
    sign_in(page, app, "#/extract")
    document = pdf(lines("A cover letter, and nothing else."), lines("", "", "Corner Shop"))
    attach(page, "bill.pdf", document, "application/pdf")
    press(page, "Corner Shop")
    dialog = page.get_by_role("dialog")
    picture = dialog.get_by_role("img", name="bill.pdf, page 2")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    whole, place = picture.bounding_box(), dialog.locator(".place").bounding_box()
    # The page has no other print, so its ink must be where the outline is.
    drawn = app.request("POST", "/api/page-pictures", files={"file": document}, data={"page": 2})
    ink = Image.open(io.BytesIO(drawn.content)).convert("L").point(lambda light: light < 128)
    left, top, right, bottom = (edge * whole["width"] / ink.width for edge in ink.getbbox())
    x, y = place["x"] - whole["x"], place["y"] - whole["y"]
    gaps = [left - x, top - y, x + place["width"] - right, y + place["height"] - bottom]
    assert all(abs(gap) < 6 for gap in gaps), gaps
    refusal(
        app.request("POST", "/api/page-pictures", files={"file": document}, data={"page": 3}), 400
    )
    press(page, "Close")

    expect(page.locator(".unfounded")).to_have_text(["99.5not found"])
    page.locator(".unfounded").click()
    dialog.get_by_label("Value").fill("23,40")
    press(page, "Save")
    expect(dialog).to_contain_text("must be of the type number")
    dialog.get_by_label("Value").fill("23.40")
    press(page, "Save")
    expect(page.locator(".corrected")).to_be_focused()
    page.reload()
    (row,) = json.loads(downloaded(page, "Download JSON")[1])
    assert (row["value"]["total"], row["corrected"]) == (23.4, ["/total"])
    assert table_in(downloaded(page, "Download CSV")[1])[1][3] == "23.4"


def test_a_phone_shows_errors_and_whole_numbers(page, app, upstream):
    upstream.defaults["chat"] = receipt("A store with a rather long name", 1234567890.25)
    page.set_viewport_size(NARROW)
    sign_in(page, app, "#/extract")
    attach(page, "one.txt", b"One")
    attach(page, "odd.bin", bytes(range(256)))
    error, number = page.locator(".results .bad"), page.locator(".results .figure")
    expect(number).to_have_text("1234567890.25")
    expect(error).to_contain_text("odd.bin")
    assert number.bounding_box()["height"] < 30
    for box in (error.bounding_box(), number.bounding_box()):
        assert 0 <= box["x"] and box["x"] + box["width"] <= NARROW["width"]
