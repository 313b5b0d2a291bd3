"""Tickets for journeys, shows and car parks.

Held out: whoever tunes the extractor should not read this package or its pictures.
"""

from collections.abc import Iterator
from dataclasses import asdict
from random import Random

from .. import camera
from ..sample import Json, Sample
from ..schemas import document, field
from . import admission, travel

LAYOUTS = [
    travel.train,
    travel.korean_train,
    travel.boarding_pass,
    travel.korean_bus,
    admission.concert,
    admission.korean_cinema,
    admission.phone_cinema,
    admission.parking,
]
COUNT = 24


def schema() -> Json:
    kinds = ["train", "flight", "bus", "concert", "cinema", "parking"]
    properties = {
        "category": field("string", "What the ticket is for", enum=kinds),
        "date": field("string", "Day the journey, event or stay begins", format="date"),
        "time": field("string", "Departure or start time, as 24-hour HH:MM"),
        "title": field("string", "Name of the show or film", nullable=True),
        "origin": field("string", "Station or city where the journey starts", nullable=True),
        "destination": field("string", "Station or city where the journey ends", nullable=True),
        "seat": field("string", "Assigned seat, without the coach or section", nullable=True),
        "holder": field("string", "Name of the passenger or guest, as printed", nullable=True),
        "reference": field("string", "Booking reference or reservation number", nullable=True),
        "price": field("number", "Amount paid, including fees", nullable=True, minimum=0),
    }
    return document("Ticket", properties)


def samples(rng: Random) -> Iterator[Sample]:
    for index in range(COUNT):
        layout = LAYOUTS[index % len(LAYOUTS)]
        paper, ticket = layout(rng)
        label = asdict(ticket) | {"date": ticket.date.isoformat()}
        if layout is admission.phone_cinema:
            yield Sample(layout.__name__, paper, label, "png")
        else:
            photo = camera.photograph(rng, paper, rng.uniform(0.2, 0.6))
            yield Sample(layout.__name__, photo, label)
