"""The parts that most invoices share. Each returns the next free baseline."""

from collections.abc import Sequence

from ..fonts import Face
from ..page import CENTRE, LEFT, RIGHT, Page
from .invoice import Invoice, Pair

START = 90
END = 1150


def a4(face: Face) -> Page:
    return Page(1240, 1754, face, 22)


def party(page: Page, x: float, y: float, caption: str, address: list[str]) -> float:
    page.text(x, y, caption, 19, bold=True)
    return page.lines(x, y + 36, address)


def pairs(page: Page, x: float, y: float, rows: list[Pair]) -> float:
    return page.table(y, [(x, LEFT), (END, RIGHT)], rows, 38)


def items(
    page: Page, y: float, invoice: Invoice, headings: list[str], fill: str, left: int = START
) -> float:
    columns = [(left + 12, LEFT), (790, RIGHT), (970, RIGHT), (END, RIGHT)]
    page.draw.rectangle((left, y - 32, END + 12, y + 14), fill=fill)
    page.row(y, columns, headings, 20, bold=True)
    y = page.table(y + 58, columns, invoice.rows(), 50)
    page.rule(left, END + 12, y - 22, 1)
    return y + 30


def totals(page: Page, y: float, rows: list[Pair]) -> float:
    y = pairs(page, 700, y, rows[:-1])
    page.rule(700, END, y - 20)
    page.row(y + 16, [(700, LEFT), (END, RIGHT)], rows[-1], 24, bold=True)
    return y + 100


def grid(page: Page, y: float, edges: Sequence[float], rows: Sequence[Sequence[str]]) -> float:
    """A ruled table whose first row is its heading."""
    for index, cells in enumerate(rows):
        for left, right, cell in zip(edges[:-1], edges[1:], cells, strict=True):
            fill = None if index else "#e6e6e6"
            page.draw.rectangle((left, y, right, y + 50), fill=fill, outline="black")
            page.text((left + right) / 2, y + 34, cell, anchor=CENTRE, room=right - left - 14)
        y += 50
    return y + 60
