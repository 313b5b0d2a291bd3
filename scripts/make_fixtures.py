"""Writes the media tests' fixtures, with encoders that Damda does not use.

Needs: pip install pillow pillow-heif reportlab pypdf cryptography openpyxl python-docx python-pptx
and LibreOffice.
"""

import datetime
import io
import subprocess
from pathlib import Path

import docx
import openpyxl
import pillow_heif
import pptx
import pypdf
from openpyxl.comments import Comment
from PIL import ExifTags, Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen import canvas

OUT = Path(__file__).resolve().parent.parent / "crates/media/tests/fixtures"

# How a camera stores an upright scene for each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def scene() -> Image.Image:
    """Red and green above blue and white, so that any turn or flip shows."""
    image = Image.new("RGB", (96, 64), (255, 255, 255))
    image.paste((220, 30, 30), (0, 0, 48, 32))
    image.paste((30, 200, 30), (48, 0, 96, 32))
    image.paste((30, 30, 220), (0, 32, 48, 64))
    return image


def exif(orientation: int) -> bytes:
    data = Image.Exif()
    data[ExifTags.Base.Orientation] = orientation
    data[ExifTags.Base.Make] = "Testcam"
    data[ExifTags.IFD.GPSInfo] = {1: "N", 2: (35.0, 6.0, 0.0), 3: "E", 4: (129.0, 2.0, 0.0)}
    return data.tobytes()


def stored(orientation: int) -> Image.Image:
    return scene().transpose(STORED[orientation]) if orientation in STORED else scene()


def pictures() -> None:
    pillow_heif.register_heif_opener()
    xmp = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
        b'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        b'xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:GPSLatitude="35,6N"/>'
        b"</rdf:RDF></x:xmpmeta>"
    )
    for orientation in range(1, 9):
        path = OUT / f"scene_{orientation}.jpg"
        stored(orientation).save(path, exif=exif(orientation), xmp=xmp, comment="GPS 35N")
    for extension in ["heic", "avif", "png", "webp", "tif"]:
        for orientation in [1, 2, 5, 6]:
            path = OUT / f"scene_{orientation}.{extension}"
            packed = {"compression": "tiff_lzw"} if extension == "tif" else {}
            tags = {274: orientation}
            metadata = {"tiffinfo": tags} if packed else {"exif": exif(orientation), "xmp": xmp}
            stored(orientation).save(path, **metadata, **packed)

    scene().save(OUT / "scene_progressive.jpg", progressive=True)
    scene().convert("CMYK").save(OUT / "scene_cmyk.jpg")
    scene().convert("CMYK").save(OUT / "scene_cmyk.tif", compression="tiff_deflate")
    scene().save(OUT / "scene_jpeg.tif", compression="jpeg")
    scene().convert("YCbCr").save(OUT / "scene_ycbcr.tif", compression="jpeg")
    scene().quantize(4).save(OUT / "scene_palette.tif", compression="packbits")
    scene().quantize(4).save(OUT / "scene_palette.bmp")
    later = [scene().rotate(180), scene().transpose(STORED[2])]
    for extension in ["gif", "webp", "png"]:
        path = OUT / f"scene_animated.{extension}"
        scene().save(path, save_all=True, append_images=later, loop=0, comment="GPS 35N")
    scene().save(OUT / "pages.tif", save_all=True, append_images=later, compression="tiff_lzw")

    ink = Image.new("RGBA", (96, 64), (0, 0, 0, 0))
    ink.paste((0, 0, 0, 255), (0, 0, 48, 32))
    for extension in ["png", "webp", "heic", "avif"]:
        ink.save(OUT / f"transparent.{extension}")

    page = Image.new("1", (96, 64), 1)
    page.paste(0, (0, 0, 48, 32))
    page.save(OUT / "fax_g4.tif", compression="group4")
    page.save(OUT / "fax_g3.tif", compression="group3", tiffinfo={266: 2})
    page.save(OUT / "fax_g3_2d.tif", compression="group3", tiffinfo={292: 5})
    page.save(OUT / "fax_huffman.tif", compression="tiff_ccitt")
    page.save(OUT / "fax_plain.tif")


def documents() -> None:
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HYSMyeongJo-Medium"))
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HeiseiMin-W3"))
    pdf = canvas.Canvas(str(OUT / "mixed.pdf"), invariant=True)
    pdf.drawString(72, 750, "Booking code")
    pdf.drawString(200, 750, "QX7-4419")
    pdf.setFont("HYSMyeongJo-Medium", 12)
    pdf.drawString(72, 730, "부산에서 만났어요")
    pdf.setFont("HeiseiMin-W3", 12)
    pdf.drawString(72, 710, "明日は晴れです")
    pdf.showPage()
    scan = Image.new("L", (300, 420), 255)
    ImageDraw.Draw(scan).rectangle((0, 0, 150, 210), fill=0)
    encoded = io.BytesIO()
    scan.save(encoded, "PNG")
    pdf.drawImage(ImageReader(encoded), 0, 0, 595, 842)
    pdf.drawString(500, 20, "page 2")
    pdf.showPage()
    for line in range(40):
        pdf.drawString(72, 780 - 18 * line, f"Clause {line}: the tenant waters the garden.")
    pdf.save()

    locked = pypdf.PdfWriter(clone_from=OUT / "mixed.pdf")
    locked.encrypt("fixture", algorithm="AES-256")
    locked.write(OUT / "locked.pdf")

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Costs"
    sheet.append(["Item", "Day", None, "Price"])
    sheet.append(["Tea & 떡", datetime.date(2026, 3, 14), None, 0.1 + 0.2])
    book.create_sheet("Sparse")["XFD1048576"] = "far corner"
    book.save(OUT / "costs.xlsx")


def office_files() -> None:
    """The same content in each office format, as LibreOffice converts it."""
    lease = docx.Document()
    lease.add_heading("Lease terms", 1)
    area = lease.add_paragraph("The yard in 부산 has 10")
    area.add_run("3").font.superscript = True
    area.add_run(" square metres.")
    table = lease.add_table(2, 2)
    for at, text in enumerate(["Item", "Sum", "Deposit", "4,800"]):
        table.cell(at // 2, at % 2).text = text
    lease.save(str(OUT / "lease.docx"))

    ledger = openpyxl.Workbook()
    rates = ledger.worksheets[0]
    rates.title = "Rates"
    rates.append(["Rate", "Code", "Fee"])
    for column, (value, code) in enumerate(
        [(0.0725, "0.00%"), (731, "00000"), (2400.5, '"$"#,##0.00')], 1
    ):
        rates.cell(2, column, value).number_format = code
    rates["C2"].comment = Comment("Billed in April", "Accounts")
    ledger.save(OUT / "ledger.xlsx")

    talk = pptx.Presentation()
    for title, body in [("Review", "Second quarter"), ("Crates shipped", "618 in June")]:
        slide = talk.slides.add_slide(talk.slide_layouts[1])
        slide.shapes.title.text = title
        slide.placeholders[1].text = body
    slide.notes_slide.notes_text_frame.text = "Thank the depot"
    talk.save(str(OUT / "talk.pptx"))

    kinds = {"lease.docx": "doc odt rtf epub", "ledger.xlsx": "xls ods", "talk.pptx": "ppt odp"}
    for name, targets in kinds.items():
        for target in targets.split():
            subprocess.run(
                ["soffice", "--headless", "--convert-to", target, name], cwd=OUT, check=True
            )


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    pictures()
    documents()
    office_files()
