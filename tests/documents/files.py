"""Builds documents with the libraries that other programs write them with."""

import io
import zipfile

import docx
import openpyxl
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas


def saved(thing):
    out = io.BytesIO()
    thing.save(out)
    return out.getvalue()


def word(*body):
    """A document of these body elements, given as XML."""
    document = docx.Document()
    namespaces = nsdecls("w", "m", "r", "w14") + ' xmlns:v="urn:schemas-microsoft-com:vml"'
    for element in list(parse_xml(f"<w:body {namespaces}>{''.join(body)}</w:body>")):
        document.element.body.insert(len(document.element.body) - 1, element)
    return document


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content):
    return "<w:p>" + "".join(it if it.startswith("<") else run(it) for it in content) + "</w:p>"


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


def pdf(*pages):
    """Each page is a function that draws on a canvas."""
    out = io.BytesIO()
    canvas = Canvas(out, invariant=True)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def lines(*texts):
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        for number, text in enumerate(texts):
            canvas.drawString(60, 780 - 14 * number, text)

    return draw


def printed(text, size=(900, 300)):
    picture = Image.new("RGB", size, "white")
    ImageDraw.Draw(picture).text((40, 100), text, "black", ImageFont.load_default(56))
    out = io.BytesIO()
    picture.save(out, "PNG")
    return out.getvalue()


def archive(entries, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as file:
        for name, data in entries.items():
            file.writestr(name, data)
    return out.getvalue()


def entries_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}
