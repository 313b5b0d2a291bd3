"""Korean shop receipts, photographed in a hurry."""

from collections.abc import Iterator
from random import Random

from .. import camera
from ..receipt_schema import receipt_schema
from ..sample import Json, Sample
from . import dining, retail, services
from .sale import Sale

LAYOUTS = [
    retail.supermarket,
    retail.convenience,
    retail.department,
    retail.household,
    dining.restaurant,
    dining.cafe,
    dining.bakery,
    services.card_slip,
    services.pharmacy,
    services.taxi,
    services.petrol,
    services.cash_slip,
]
COUNT = 48
TURNS = [90, 180, 270, 90, 180]


def schema() -> Json:
    return receipt_schema()


def samples(rng: Random) -> Iterator[Sample]:
    turns = dict(zip(rng.sample(range(COUNT), len(TURNS)), TURNS, strict=True))
    for index in range(COUNT):
        layout = LAYOUTS[index % len(LAYOUTS)]
        sale = Sale(rng)
        store, paid = layout(sale)
        photo = camera.photograph(rng, sale.roll.tear(), rng.uniform(0.7, 1))
        photo = photo.rotate(turns.get(index, 0), expand=True)
        label = {"storeName": store, "date": sale.day.isoformat(), "totalAmount": paid}
        yield Sample(layout.__name__, photo, label)
