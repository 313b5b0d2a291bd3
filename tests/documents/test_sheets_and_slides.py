"""Workbooks and slide decks read as they show."""

import datetime

import pptx
import pytest
from openpyxl.comments import Comment
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from documents.files import archive, entries_of, saved, sheet

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.0725, "0.00%", "7.25%"),
        (datetime.timedelta(hours=41, minutes=15), "[h]:mm", "41:15"),
        (731, "000000", "000731"),
        (98000, '"₩"#,##0', "₩98,000"),
        (-2400.5, "$#,##0.00;($#,##0.00)", "($2,400.50)"),
        (datetime.date(2026, 3, 4), "yyyy-mm-dd", "2026-03-04"),
        (46085.53125, "h:mm dd/mm/yyyy", "12:45 04/03/2026"),
        (0.1 + 0.2, "General", "0.3"),
        ("=B9*3", "General", "=B9*3"),
    ],
)
def test_a_cell_is_as_it_is_shown(fit, value, code, shown):
    book, cells = sheet(["Name", "Value"], ["It", value])
    cells["B2"].number_format = code
    assert shown in fit("a.xlsx", saved(book)).text.splitlines()[-1]


def test_notes_and_hidden_rows_and_sheets_are_labelled(fit):
    book, cells = sheet(["Item", "Sum"], ["Draft", 5], ["Final", 8])
    cells["B3"].comment = Comment("Billed in April", "Clerk")
    cells.row_dimensions[2].hidden = True
    book.create_sheet("Old").append(["Stale"])
    book["Old"].sheet_state = "hidden"
    text = fit("a.xlsx", saved(book)).text
    assert "hidden" in next(line for line in text.splitlines() if "Draft" in line)
    assert "Billed in April" in next(line for line in text.splitlines() if "Final" in line)
    assert "[sheet Old, hidden]" in text


def test_a_long_sheet_keeps_each_row_on_its_line(fit):
    rows = [[f"Row {number}", number] for number in range(400)]
    lines = fit("a.xlsx", saved(sheet(["Name", "Value"], *rows)[0])).text.splitlines()
    assert lines[3:] == [f"| {name} | {value} |" for name, value in rows]


def related(entries, part, kind, target):
    folder, name = part.rsplit("/", 1)
    path = f"{folder}/_rels/{name}.rels"
    before = entries.get(path, b"<Relationships></Relationships>").decode()
    added = f'<Relationship Id="added" Type="{RELATIONS}/{kind}" Target="{target}"/>'
    entries[path] = before.replace("</Relationships>", added + "</Relationships>")


def test_a_text_box_on_a_sheet_is_kept(fit):
    entries = entries_of(saved(sheet(["Item"])[0]))
    related(entries, "xl/worksheets/sheet1.xml", "drawing", "../drawings/one.xml")
    entries["xl/drawings/one.xml"] = (
        "<wsDr><twoCellAnchor><sp><txBody><p><r><t>Prices exclude tax</t></r></p></txBody></sp>"
        "</twoCellAnchor></wsDr>"
    )
    assert "[text box: Prices exclude tax]" in fit("a.xlsx", archive(entries)).text


def test_slides_keep_their_notes_charts_and_comments(fit):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "출하량"
    slide.notes_slide.notes_text_frame.text = "Thank the depot"
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Crates", [233, 618])
    slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 2_000_000, 4_000_000, 3_000_000, data)
    entries = entries_of(saved(deck))
    related(entries, "ppt/slides/slide1.xml", "comments", "../comments/one.xml")
    entries["ppt/comments/one.xml"] = "<cmLst><cm><text>Check June</text></cm></cmLst>"
    text = fit("a.pptx", archive(entries)).text
    assert text.startswith("[slide 1]\n# 출하량") and "| June | 618 |" in text
    assert "[speaker notes: Thank the depot]" in text and "[comment: Check June]" in text
