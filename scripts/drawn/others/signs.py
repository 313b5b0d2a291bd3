"""A few large words and numbers."""

import calendar
from random import Random

from PIL.Image import Image

from .. import fonts, invented
from ..page import CENTRE, GREY, LEFT, RIGHT, Page
from .wordless import landscape


def business_card(rng: Random) -> Image:
    page = Page(900, 520, fonts.SANS, 25)
    page.draw.rectangle((0, 0, 36, 520), fill="#24527a")
    page.text(90, 110, "Moonhare Hardware Store", 46, bold=True)
    page.text(90, 230, rng.choice(invented.PEOPLE), 36)
    page.text(90, 272, "Store Manager", ink=GREY)
    contact = [
        f"{rng.randint(10, 900)} Fiction Avenue, {rng.choice(invented.PLACES)}",
        invented.digits(rng, "Tel (202) 555-01##"),
        "hello@moonhare.example",
    ]
    page.lines(90, 370, contact)
    return page.image


def opening_hours(rng: Random) -> Image:
    page = Page(800, 640, fonts.SANS, 32)
    page.text(400, 100, "Puddlewick's Bakery", 52, anchor=CENTRE, bold=True)
    page.text(400, 170, "OPENING HOURS", anchor=CENTRE)
    days = ["Mon to Fri", "Saturday", "Sunday"]
    rows = [(day, f"{rng.randint(6, 9)}.30 - {rng.randint(14, 19)}.00") for day in days]
    page.table(280, [(90, LEFT), (710, RIGHT)], rows, 70)
    page.text(400, 550, f"Closed on {invented.day(rng):%d %B %Y}", anchor=CENTRE, ink="#b02020")
    return page.image


def calendar_page(rng: Random) -> Image:
    page = Page(980, 860, fonts.SANS, 36)
    month = invented.day(rng)
    page.text(490, 110, f"{month:%B %Y}", 60, anchor=CENTRE, bold=True)
    columns = [(100 + 130 * index, CENTRE) for index in range(7)]
    page.row(210, columns, ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], 28, bold=True)
    weeks = calendar.monthcalendar(month.year, month.month)
    page.table(300, columns, [[str(day or "") for day in week] for week in weeks], 88)
    page.text(490, 820, "With the compliments of Moonhare Market", 24, anchor=CENTRE)
    return page.image


def street_sign(rng: Random) -> Image:
    page = Page(960, 720, fonts.SANS, 44)
    page.image.paste(landscape(rng))
    for x in (280, 660):
        page.draw.rectangle((x, 400, x + 20, 720), fill="#8a8d90")
    page.draw.rounded_rectangle((150, 120, 810, 430), 24, "#0b6b3a", "white", 6)
    for index, town in enumerate(rng.sample(invented.PLACES, 3)):
        cells = [town, f"{rng.randint(2, 90)} km"]
        page.row(205 + 88 * index, [(190, LEFT), (770, RIGHT)], cells, bold=True, ink="white")
    return page.image
