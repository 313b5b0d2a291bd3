"""Running text that mentions shops, dates and sums."""

from random import Random

from PIL.Image import Image

from .. import fonts, invented
from ..page import CENTRE, GREY, RIGHT, Page


def letter(rng: Random) -> Image:
    page = Page(900, 1150, fonts.SERIF, 23)
    writer, reader = rng.sample(invented.PEOPLE, 2)
    heading = ["14 Fiction Lane", rng.choice(invented.PLACES), f"{invented.day(rng):%d %B %Y}"]
    page.lines(820, 110, heading, anchor=RIGHT)
    page.text(80, 300, f"Dear {reader},")
    news = (
        "Thank you for your kind letter. We have settled in at last, and the garden is coming "
        f"along. The village fair drew a total of {rng.randint(200, 900)} visitors this year, "
        "and the choir sang twice. Do come and stay in the spring: the train stops just behind "
        "Puddlewick's Bakery, and we are five minutes from there."
    )
    y = page.paragraph(80, 360, news, 740)
    page.lines(80, y + 50, ["With best wishes,", "", writer])
    return page.image


def memo(rng: Random) -> Image:
    page = Page(1000, 1300, fonts.SANS)
    page.text(90, 130, "Example Works Ltd", 40, bold=True)
    page.text(90, 190, "MEMORANDUM", 30, ink=GREY)
    heading = [
        "To: All staff",
        f"From: {rng.choice(invented.PEOPLE)}",
        f"Date: {invented.day(rng)}",
        "Subject: Travel expenses",
    ]
    y = page.lines(90, 270, heading)
    page.rule(90, 910, y)
    policy = (
        f"From next month the total amount for meals may not exceed ${rng.randint(40, 90)}.00 a "
        "day. Please keep every receipt and hand it to your manager within 30 days. Claims "
        "without the name of the store and the date of purchase will be returned."
    )
    page.paragraph(90, y + 60, policy, 820)
    return page.image


def newspaper(rng: Random) -> Image:
    page = Page(1100, 1000, fonts.SERIF, 20, "#efece2")
    town = rng.choice(invented.PLACES)
    page.text(550, 100, f"The {town} Herald", 62, anchor=CENTRE, bold=True)
    page.text(50, 155, f"{invented.day(rng):%A, %B %d, %Y}")
    page.text(1050, 155, f"Price ${rng.randint(1, 3)}.50", anchor=RIGHT)
    page.rule(50, 1050, 172, 4)
    page.text(50, 245, "Council votes to rebuild old bridge", 48, bold=True)
    page.draw.rectangle((50, 280, 700, 590), fill="#8d8d88")
    bridge = (
        f"The bridge will be rebuilt at a total cost of ${rng.randint(2, 9)}.4 million, the "
        "council decided last night after a debate of three hours. Work begins in the autumn. "
        "Traders on the east bank welcomed the plan, but asked for a ferry while the road is "
        "closed. The mayor promised an answer before the next meeting."
    )
    market = (
        f"Moonhare Market will open a second store and hire {rng.randint(20, 80)} people, its "
        "owner said. Sales rose by a tenth last year, helped by a warm summer."
    )
    page.paragraph(730, 300, bridge, 320)
    page.text(50, 660, "Grocer plans to grow", 32, bold=True)
    page.paragraph(50, 710, market, 640)
    return page.image


def korean_notice(rng: Random) -> Image:
    page = Page(900, 1150, fonts.MYEONGJO, 29)
    posted = invented.day(rng)
    page.text(450, 150, "단 수 안 내", 68, anchor=CENTRE, bold=True)
    reason = "저수조 청소로 아래와 같이 급수가 중단되오니 입주민께서는 미리 대비하시기 바랍니다."
    y = page.paragraph(90, 280, reason, 720)
    details = [
        f"1. 일    시 : {invented.korean_date(invented.later(posted, 7))} 09:00~17:00",
        f"2. 대    상 : 101동~108동 (합계 {rng.randint(300, 900)}세대)",
        f"3. 문    의 : {invented.korean_phone(rng)}",
    ]
    page.lines(90, y + 80, details)
    office = f"{rng.choice(invented.KOREAN_BRANDS)}아파트 관리사무소"
    page.lines(450, 900, [invented.korean_date(posted), office], 38, anchor=CENTRE)
    return page.image


def chat(rng: Random) -> Image:
    page = Page(720, 1200, fonts.SANS, 26, "#dfe8f1")
    page.text(360, 80, rng.choice(invented.PEOPLE), 32, anchor=CENTRE, bold=True)
    page.text(360, 160, f"{invented.day(rng):%b %d, %Y}", 21, anchor=CENTRE, ink=GREY)
    messages = [
        "Dinner at Fable Noodle Bar?",
        "Sure. Is it expensive?",
        f"Maybe ${rng.randint(30, 70)}.00 total for two",
        "OK, I'll book for 7:30",
        "Great, see you there",
    ]
    for index, message in enumerate(messages):
        width = page.measure(message) + 44
        mine = index % 2 == 1
        x = 690 - width if mine else 30
        y = 210 + 110 * index
        page.draw.rounded_rectangle((x, y, x + width, y + 72), 26, "#bfeea8" if mine else "white")
        page.text(x + 22, y + 46, message)
    page.draw.rounded_rectangle((30, 1100, 690, 1170), 30, "white")
    page.text(60, 1145, "Message", ink=GREY)
    return page.image
