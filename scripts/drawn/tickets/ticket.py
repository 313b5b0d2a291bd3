"""What a ticket says, and the ways to invent it."""

import datetime
from dataclasses import dataclass
from random import Random

from PIL.Image import Image

from .. import invented


@dataclass(frozen=True)
class Ticket:
    category: str
    date: datetime.date
    time: str
    title: str | None = None
    origin: str | None = None
    destination: str | None = None
    seat: str | None = None
    holder: str | None = None
    reference: str | None = None
    price: float | None = None


Drawn = tuple[Image, Ticket]


def moment(rng: Random, first_hour: int, last_hour: int) -> datetime.datetime:
    time = datetime.time(rng.randint(first_hour, last_hour), rng.randrange(0, 60, 5))
    return datetime.datetime.combine(invented.day(rng), time)


def shifted(start: datetime.datetime, minutes: int) -> datetime.datetime:
    return start + datetime.timedelta(minutes=minutes)


def bought(rng: Random, start: datetime.datetime) -> datetime.datetime:
    return shifted(start, -24 * 60 * rng.randint(2, 30) - rng.randint(10, 90))


def code(rng: Random, length: int) -> str:
    # Booking systems leave out the signs that people confuse.
    return "".join(rng.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=length))


def weekday(when: datetime.datetime) -> str:
    return "월화수목금토일"[when.weekday()]
