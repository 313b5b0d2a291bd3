"""A PDF reads as its pages show."""

import io

import pypdf
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from documents.files import lines, pdf, printed


def test_a_value_after_a_blank_cell_stays_in_its_column(fit):
    rows = [
        ["Entry", "Out", "In"],
        ["Fuel", "61.40", ""],
        ["Rebate", "", "8.75"],
        ["Tolls", "9.10", ""],
    ]

    def draw(canvas):
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                canvas.drawString(60 + 150 * across, 700 - 20 * down, cell)

    assert "| Rebate |  | 8.75 |" in fit("a.pdf", pdf(draw)).text


def test_text_comes_in_reading_order(fit):
    def draw(canvas):
        for x, y, text in [
            (200, 680, "71.00"),
            (200, 700, "12.00"),
            (60, 700, "Paid"),
            (60, 680, "Owed"),
        ]:
            canvas.drawString(x, y, text)

    words = fit("a.pdf", pdf(draw)).text.replace("|", " ").replace("---", " ").split()
    assert words == ["Paid", "12.00", "Owed", "71.00"]


def test_two_columns_of_prose_are_read_one_after_the_other(fit):
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        for row in range(14):
            for x, side in [(50, "left"), (310, "right")]:
                canvas.drawString(
                    x, 760 - 12 * row, f"the {side} column runs on in its line {row} and then wraps"
                )

    text = fit("a.pdf", pdf(draw)).text
    assert text.rindex("left") < text.index("right")


def test_raised_and_doubled_glyphs_change_no_number(fit):
    def draw(canvas):
        for x in (60, 60.3):
            canvas.drawString(x, 700, "Total 1,000.00")
        text = canvas.beginText(60, 660)
        text.textOut("About 10")
        text.setFont("Helvetica", 7)
        text.setRise(5)
        text.textOut("4")
        canvas.drawText(text)

    assert fit("a.pdf", pdf(draw)).text.split() == ["Total", "1,000.00", "About", "10<sup>4</sup>"]


def test_struck_and_cropped_text_does_not_read_as_current(fit):
    def draw(canvas):
        canvas.setCropBox((0, 400, 595, 842))
        canvas.drawString(60, 700, "Was 85")
        canvas.line(59, 704, 100, 704)
        canvas.drawString(60, 100, "Trimmed away")

    text = fit("a.pdf", pdf(draw)).text
    assert "~~Was 85~~" in text and "[hidden or cropped: Trimmed away]" in text


def test_a_form_value_stands_by_its_label_and_a_note_is_kept(fit):
    def draw(canvas):
        canvas.drawString(60, 700, "Member")
        canvas.acroForm.textfield(name="f1", value="MB-2093", x=140, y=694, height=20)
        canvas.drawString(90, 650, "Renew")
        canvas.acroForm.checkbox(name="f2", checked=True, x=60, y=646, size=16)
        canvas.textAnnotation("Rate is frozen", (300, 600, 320, 620))

    rows = fit("a.pdf", pdf(draw)).text.splitlines()
    assert any("Member" in row and "MB-2093" in row for row in rows)
    assert any("☑" in row and "Renew" in row for row in rows)
    assert any("Rate is frozen" in row and row.startswith("[") for row in rows)


def test_scans_and_figures_are_sent_as_pictures(fit):
    def scan(canvas):
        canvas.drawImage(
            ImageReader(io.BytesIO(printed("Order 5518", (900, 1270)))), 0, 0, 595, 842
        )
        canvas.drawString(60, 20, "Scanned at the front desk on the second floor, page one of one")

    def figure(canvas):
        lines("The gauge is shown below.")(canvas)
        canvas.drawImage(ImageReader(io.BytesIO(printed("4.2 bar"))), 60, 500, 300, 100)

    def chart(canvas):
        lines("Sales by region")(canvas)
        canvas.rect(100, 400, 50, 80, fill=True)
        canvas.rect(200, 400, 50, 190, fill=True)

    seen = fit("a.pdf", pdf(scan, lines("Only words."), figure, chart))
    assert len(seen.pictures) == 3 and "The gauge" in seen.text


def test_a_portfolio_gives_each_of_its_files(fit):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(lines("Cover"))))
    writer.add_attachment("east.pdf", pdf(lines("East yard")))
    writer.add_attachment("west.txt", b"West yard")
    out = io.BytesIO()
    writer.write(out)
    text = fit("a.pdf", out.getvalue()).text
    assert "[file east.pdf]\nEast yard" in text and "[file west.txt]\nWest yard" in text


def test_hebrew_reads_in_its_own_order(fit):
    pdfmetrics.registerFont(TTFont("DejaVu", "DejaVuSans.ttf"))

    def draw(canvas):
        canvas.setFont("DejaVu", 12)
        # A page holds the glyphs from left to right.
        canvas.drawString(60, 700, "שקלים"[::-1] + " 250 " + "מחיר"[::-1])

    assert fit("a.pdf", pdf(draw)).text == "מחיר 250 שקלים"
