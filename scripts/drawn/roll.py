"""A till roll, printed line after line."""

from collections.abc import Sequence
from random import Random

from PIL import Image

from .fonts import Face
from .page import CENTRE, INK, LEFT, RIGHT, Page

WIDTH = 640
MARGIN = 30
ROOM = WIDTH - 2 * MARGIN
LONGEST = 2400


class Roll:
    def __init__(self, face: Face, size: int = 24, leading: float = 1.35) -> None:
        self.page = Page(WIDTH, LONGEST, face, size, "#fbfaf6")
        self.leading = leading
        self.y = 40.0

    def feed(self, scale: float = 1) -> int:
        """Moves down a line, and returns the size of type that fills it."""
        size = round(self.page.size * scale)
        self.y += size * self.leading
        return size

    def left(self, *lines: str, scale: float = 1, bold: bool = False) -> None:
        for line in lines:
            size = self.feed(scale)
            self.page.text(MARGIN, self.y, line, size, bold=bold, room=ROOM)

    def centre(self, *lines: str, scale: float = 1, bold: bool = False) -> None:
        for line in lines:
            size = self.feed(scale)
            self.page.text(WIDTH / 2, self.y, line, size, anchor=CENTRE, bold=bold, room=ROOM)

    def pair(
        self, left: str, right: str, scale: float = 1, bold: bool = False, indent: int = 0
    ) -> None:
        size = self.feed(scale)
        self.page.text(MARGIN + indent, self.y, left, size, bold=bold)
        if self.page.measure(f"{left} {right}", size, bold) > ROOM - indent:
            self.feed(scale)
        self.page.text(WIDTH - MARGIN, self.y, right, size, anchor=RIGHT, bold=bold)

    def cells(self, ends: Sequence[float], first: str, *others: str) -> None:
        """Prints `first` on the left, and the others ending at those fractions of the line."""
        self.feed()
        columns = [(MARGIN + ROOM * end, RIGHT) for end in ends]
        self.page.row(self.y, [(MARGIN, LEFT), *columns], [first, *others])

    def tall(self, left: str, right: str) -> None:
        """Prints in double height, as a thermal printer does for emphasis."""
        top = round(self.y + 7)
        self.pair(left, right, bold=True)
        bottom = round(self.y + 7)
        line = self.page.image.crop((0, top, WIDTH, bottom))
        self.page.image.paste(line.resize((WIDTH, 2 * line.height)), (0, top))
        self.y += line.height + 4

    def inverse(self, left: str, right: str) -> None:
        top = self.y + 12
        self.feed(1.4)
        self.page.draw.rectangle((MARGIN, top, WIDTH - MARGIN, self.y + 12), fill=INK)
        columns = [(MARGIN + 8, LEFT), (WIDTH - MARGIN - 8, RIGHT)]
        self.page.row(self.y, columns, [left, right], self.page.size + 4, bold=True, ink="white")
        self.y += 12

    def rule(self, mark: str = "-") -> None:
        self.feed(0.8)
        count = int(ROOM / self.page.measure(mark))
        self.page.text(MARGIN, self.y + 4, mark * count)

    def barcode(self, rng: Random, number: str) -> None:
        self.page.barcode(rng, (110, self.y + 24, WIDTH - 110, self.y + 84))
        self.y += 84
        self.centre(number, scale=0.85)

    def tear(self) -> Image.Image:
        return self.page.image.crop((0, 0, WIDTH, round(self.y + 60)))
