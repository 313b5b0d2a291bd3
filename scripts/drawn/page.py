"""A sheet of paper to print on at given positions."""

from collections.abc import Sequence
from random import Random

from PIL import Image, ImageDraw

from . import fonts

INK = "#1c1c20"
GREY = "#5c5c64"
LEFT = "ls"
CENTRE = "ms"
RIGHT = "rs"

# Where a column's text is anchored, and by which end.
Column = tuple[float, str]
Box = tuple[float, float, float, float]


class Page:
    """Text is placed by its baseline."""

    def __init__(
        self, width: int, height: int, face: fonts.Face, size: int = 24, paper: str = "white"
    ) -> None:
        self.image = Image.new("RGB", (width, height), paper)
        self.draw = ImageDraw.Draw(self.image)
        self.face = face
        self.size = size

    def measure(self, words: str, size: int = 0, bold: bool = False) -> float:
        return fonts.load(self.face, size or self.size, bold).getlength(words)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        size: int = 0,
        *,
        anchor: str = LEFT,
        bold: bool = False,
        ink: str = INK,
        room: float | None = None,
    ) -> None:
        """Prints one line, in smaller type if it would be wider than `room`."""
        size = size or self.size
        while room is not None and self.measure(words, size, bold) > room:
            size -= 1
        font = fonts.load(self.face, size, bold)
        self.draw.text((x, y), words, font=font, fill=ink, anchor=anchor)

    def lines(
        self, x: float, y: float, lines: Sequence[str], size: int = 0, *, anchor: str = LEFT
    ) -> float:
        """Prints lines under each other, and returns the next free baseline."""
        for line in lines:
            self.text(x, y, line, size, anchor=anchor)
            y += (size or self.size) * 1.5
        return y

    def paragraph(self, x: float, y: float, words: str, room: float, size: int = 0) -> float:
        lines = [""]
        for word in words.split():
            longer = f"{lines[-1]} {word}".strip()
            if self.measure(longer, size) > room:
                lines.append(word)
            else:
                lines[-1] = longer
        return self.lines(x, y, lines, size)

    def row(
        self,
        y: float,
        columns: Sequence[Column],
        cells: Sequence[str],
        size: int = 0,
        *,
        bold: bool = False,
        ink: str = INK,
    ) -> None:
        for (x, anchor), cell in zip(columns, cells, strict=True):
            self.text(x, y, cell, size, anchor=anchor, bold=bold, ink=ink)

    def table(
        self, y: float, columns: Sequence[Column], rows: Sequence[Sequence[str]], step: float
    ) -> float:
        for cells in rows:
            self.row(y, columns, cells)
            y += step
        return y

    def field(self, x: float, y: float, caption: str, value: str, size: int = 0) -> None:
        """Prints a small caption with its value underneath."""
        size = size or self.size
        self.text(x, y, caption, round(self.size * 0.8), ink=GREY)
        self.text(x, y + size + 10, value, size, bold=True)

    def rule(self, left: float, right: float, y: float, width: int = 2, ink: str = INK) -> None:
        self.draw.line((left, y, right, y), fill=ink, width=width)

    def barcode(self, rng: Random, box: Box) -> None:
        x, top, right, bottom = box
        while x < right - 6:
            bar = rng.choice([2, 2, 4, 6])
            self.draw.rectangle((x, top, x + bar - 1, bottom), fill=INK)
            x += bar + rng.choice([2, 4, 6])

    def square_code(self, rng: Random, x: int, y: int, side: int) -> None:
        """Looks like a QR code, and encodes nothing."""
        code = Image.new("L", (25, 25))
        code.putdata([rng.choice([25, 255]) for _ in range(25 * 25)])
        pen = ImageDraw.Draw(code)
        for left, top in [(0, 0), (18, 0), (0, 18)]:
            pen.rectangle((left - 1, top - 1, left + 7, top + 7), fill=255)
            pen.rectangle((left, top, left + 6, top + 6), outline=25)
            pen.rectangle((left + 2, top + 2, left + 4, top + 4), fill=25)
        self.image.paste(code.resize((side, side), Image.Resampling.NEAREST), (x, y))
