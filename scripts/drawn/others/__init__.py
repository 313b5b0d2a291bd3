"""Pictures that are no receipt, so that every field's right value is null."""

from collections.abc import Iterator
from random import Random

from .. import camera
from ..receipt_schema import receipt_schema
from ..sample import Json, Sample
from . import figures, prose, signs, wordless

PHOTOGRAPHED = [
    prose.letter,
    prose.newspaper,
    prose.korean_notice,
    figures.menu,
    figures.korean_menu,
    figures.nutrition,
    figures.scores,
    signs.business_card,
    signs.opening_hours,
    signs.calendar_page,
]
SCANNED = [prose.memo, figures.payslip]
UNTOUCHED = [
    prose.chat,
    figures.forecast,
    signs.street_sign,
    wordless.landscape,
    wordless.gradient,
    wordless.noise,
    wordless.shapes,
    wordless.ruled_paper,
]


def schema() -> Json:
    return receipt_schema()


def samples(rng: Random) -> Iterator[Sample]:
    label = dict.fromkeys(schema()["properties"])
    for layout in PHOTOGRAPHED:
        yield Sample(layout.__name__, camera.photograph(rng, layout(rng), 0.5), label)
    for layout in SCANNED:
        yield Sample(layout.__name__, camera.scan(rng, layout(rng)), label)
    for layout in UNTOUCHED:
        yield Sample(layout.__name__, layout(rng), label, "png")
