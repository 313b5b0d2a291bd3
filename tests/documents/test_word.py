"""A Word document reads as it shows."""

import io
import zipfile

import pytest
from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from documents.files import archive, entries_of, paragraph, printed, run, saved, sheet, word

RAISED = '<w:vertAlign w:val="superscript"/>'
THREE_QUARTERS = (
    "<m:oMath><m:f><m:num><m:r><m:t>3</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>4</m:t></m:r></m:den></m:f></m:oMath>"
)
TEXT_BOX = (
    "<w:r><w:pict><v:shape><v:textbox><w:txbxContent>"
    f"{paragraph('9 bays')}</w:txbxContent></v:textbox></v:shape></w:pict></w:r>"
)
TICKED = (
    '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox>'
    "</w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>"
    '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
)
REVISED = f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('45')}</w:ins>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (["Add 1", THREE_QUARTERS, "cups"], "Add 1 3/4 cups"),
        (["20 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "L"], "20 μL"),
        (["20 ", run("m", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'), "L"], "20 μL"),
        (["2 x 10", run("9", RAISED), " cells"], "2 x 10<sup>9</sup> cells"),
        (["$870", run("3", RAISED)], "$870<sup>3</sup>"),
        (["Lot 4400", TEXT_BOX], "Lot 4400\n\n[text box: 9 bays]"),
        (["Fee: ", run("60", "<w:strike/>"), " 55"], "Fee: ~~60~~ 55"),
        (["Agreed. ", run("lowest 40", "<w:vanish/>")], "Agreed. [hidden: lowest 40]"),
        ([TICKED, " Insured"], "☑ Insured"),
        (["Due in ", REVISED, " days"], "Due in [deleted: 30][inserted: 45] days"),
    ],
)
def test_a_paragraph_keeps_its_values_apart(fit, content, expected):
    assert fit("a.docx", saved(word(paragraph(*content)))).text == expected


def test_list_numbers_are_those_that_are_printed(fit):
    document = word()
    numbering = document.part.numbering_part.element
    levels = (
        '<w:lvl w:ilvl="0"><w:start w:val="8"/><w:numFmt w:val="decimal"/>'
        '<w:lvlText w:val="%1."/></w:lvl><w:lvl w:ilvl="1"><w:start w:val="1"/>'
        '<w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/></w:lvl>'
    )
    w = nsdecls("w")
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {w} w:abstractNumId="70">{levels}</w:abstractNum>')
    )
    numbering.append(parse_xml(f'<w:num {w} w:numId="70"><w:abstractNumId w:val="70"/></w:num>'))
    for level, text in [(0, "Rent"), (1, "Water"), (1, "Heat"), (0, "Keys")]:
        item = f'<w:numPr {w}><w:ilvl w:val="{level}"/><w:numId w:val="70"/></w:numPr>'
        document.add_paragraph(text)._p.get_or_add_pPr().append(parse_xml(item))
    assert fit("a.docx", saved(document)).text == "8. Rent\n  8(a) Water\n  8(b) Heat\n9. Keys"


def test_a_link_keeps_its_target_and_a_comment_its_label(fit):
    document = word(paragraph(f'<w:hyperlink r:id="link">{run("Pay here")}</w:hyperlink>'))
    document.part.rels.add_relationship(RELATION.HYPERLINK, "https://example.com/b/7", "link", True)
    document.add_comment(document.add_paragraph("Sum 90").runs, "Should be 95", author="Auditor")
    assert fit("a.docx", saved(document)).text == (
        "Pay here <https://example.com/b/7>\n\nSum 90\n\n[comment by Auditor: Should be 95]"
    )


def test_merged_and_nested_cells_keep_their_columns(fit):
    document = word()
    table = document.add_table(3, 3)
    for cell, text in zip(table.rows[0].cells, ["Item", "Count", "Price"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 1)).text = "All"
    table.cell(1, 2).text = "640"
    inner = table.cell(2, 1).add_table(1, 2)
    inner.cell(0, 0).text, inner.cell(0, 1).text = "4", "6"
    assert fit("a.docx", saved(document)).text.splitlines()[2:] == [
        "| All | ← | 640 |",
        "|  | [table: (4; 6)] |",
    ]


def test_a_picture_is_sent_beside_its_mark(fit):
    document = word(paragraph("Meter:"))
    document.add_picture(io.BytesIO(printed("Reading 77120")))
    seen = fit("a.docx", saved(document))
    assert seen.text == "Meter:\n\n[picture 1]\n[picture 1]" and len(seen.pictures) == 1


def test_a_model_that_cannot_see_gets_a_picture_through_ocr(damda, fake_with_ocr):
    document = word(paragraph("Meter:"))
    document.add_picture(io.BytesIO(printed("Reading 77120")))
    (damda.folder / "a.docx").write_bytes(saved(document))
    damda.ask("-a", "a.docx", "What does the meter show?")
    assert "77120" in [call for call in fake_with_ocr.chats if "the meter" in call.text][-1].text


def test_html_inside_a_document_is_read(fit):
    document = word(paragraph("Before"), '<w:altChunk r:id="chunk"/>')
    html = b"<html><body><p>Inside &amp; out</p></body></html>"
    part = Part(PackURI("/word/chunk.html"), "text/html", html, document.part.package)
    document.part.rels.add_relationship(RELATION.A_F_CHUNK, part, "chunk")
    assert fit("a.docx", saved(document)).text == "Before\n\nInside & out"


def test_a_document_that_holds_a_workbook_is_still_a_document(fit):
    entries = {"word/embeddings/book.xlsx": saved(sheet([1])[0])}
    entries |= entries_of(saved(word(paragraph("Autumn plan"))))
    assert fit("upload", archive(entries, zipfile.ZIP_STORED)).text == "Autumn plan"
