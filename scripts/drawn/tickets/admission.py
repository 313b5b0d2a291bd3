"""Tickets that let someone in."""

from random import Random

from .. import fonts, invented
from ..page import CENTRE, GREY, LEFT, RIGHT, Page
from ..roll import Roll
from .ticket import Drawn, Ticket, bought, code, moment, shifted, weekday

BANDS = ["The Paper Otters", "Velvet Turnip", "Moonhare Quartet", "Clockwork Herons"]
FILMS = ["The Last Teapot", "Beyond Nowhere Bay", "A Winter of Kites", "Robot Shepherd 2"]
KOREAN_FILMS = ["달토끼의 모험", "구름섬의 비밀", "마지막 솔방울", "도깨비 우체국 2"]


def concert(rng: Random) -> Drawn:
    start = moment(rng, 19, 21).replace(minute=rng.choice([0, 30]))
    title = rng.choice(BANDS)
    holder = rng.choice(invented.PEOPLE)
    reference = invented.digits(rng, "##-#####")
    face_value = rng.randint(25, 120)
    fee = rng.randint(12, 40) / 4
    page = Page(1300, 520, fonts.SANS, 25, "#fdf0f3")
    page.draw.rectangle((0, 0, 250, 520), fill="#e8c4d4")
    page.field(25, 70, "PRICE", f"${face_value:.2f}")
    page.field(25, 180, "SERVICE FEE", f"${fee:.2f}")
    page.field(25, 290, "TOTAL", f"${face_value + fee:.2f}")
    page.field(25, 400, "BOOKING", reference)
    page.text(700, 65, "Tin Whistle Promotions presents", 22, anchor=CENTRE)
    page.text(700, 145, title, 58, anchor=CENTRE, bold=True)
    doors = shifted(start, -90)
    details = [
        f"Live in concert at {rng.choice(invented.PLACES)} Arena",
        f"{start:%a %b %d %Y}".upper(),
        f"DOORS {doors.hour - 12}:{doors:%M} PM    SHOW {start.hour - 12}:{start:%M} PM",
        "GENERAL ADMISSION - STANDING",
    ]
    page.lines(700, 215, details, 30, anchor=CENTRE)
    footer = [f"Issued to {holder}", f"Purchased {bought(rng, start):%m/%d/%Y}"]
    page.row(470, [(290, LEFT), (1260, RIGHT)], footer, 22)
    page.square_code(rng, 1120, 240, 150)
    return page.image, Ticket(
        category="concert",
        date=start.date(),
        time=f"{start:%H:%M}",
        title=title,
        holder=holder,
        reference=reference,
        price=face_value + fee,
    )


def korean_cinema(rng: Random) -> Drawn:
    start = moment(rng, 9, 20)
    title = rng.choice(KOREAN_FILMS)
    seat = f"{rng.choice('CDEFGH')}{rng.randint(1, 18)}"
    reference = invented.digits(rng, "####-####-###")
    price = rng.randint(9, 16) * 1000
    roll = Roll(fonts.NOTO, 25, 1.45)
    roll.centre("영화입장권", scale=1.4, bold=True)
    roll.centre(f"{bought(rng, start):%Y-%m-%d %H:%M} 결제 (KIOSK 03)", scale=0.85)
    roll.rule("=")
    roll.left("2D, 12세이상관람가")
    roll.left(title, scale=1.7, bold=True)
    end = shifted(start, rng.randint(95, 150))
    roll.inverse(f"{start:%Y.%m.%d}({weekday(start)})", f"{start:%H:%M}~{end:%H:%M}")
    roll.left(f"{rng.randint(3, 9)}층 {rng.randint(1, 8)}관  좌석 {seat}", scale=1.4, bold=True)
    roll.rule()
    roll.pair("일반 1명", f"{price:,}원")
    roll.pair("예매번호", reference)
    roll.rule()
    roll.left("은하수시네마 가상점", "상영 20분 전까지 취소 가능 / 주차 3시간 2,000원", scale=0.9)
    return roll.tear(), Ticket(
        category="cinema",
        date=start.date(),
        time=f"{start:%H:%M}",
        title=title,
        seat=seat,
        reference=reference,
        price=price,
    )


def phone_cinema(rng: Random) -> Drawn:
    start = moment(rng, 13, 21)
    title = rng.choice(FILMS)
    holder = rng.choice(invented.PEOPLE)
    seat = f"{rng.choice('CDEFGH')}{rng.randint(1, 18)}"
    reference = code(rng, 7)
    price = rng.randint(32, 70) / 4
    page = Page(720, 1380, fonts.NOTO, 28, "#191a26")
    page.row(45, [(35, LEFT), (690, RIGHT)], [invented.clock(rng), "LTE 82%"], 24, ink="white")
    page.text(360, 125, "My tickets", 34, anchor=CENTRE, ink="white")
    page.draw.rounded_rectangle((35, 170, 685, 1310), 30, "white")
    page.text(75, 240, "Starling Lane Cinema", ink=GREY)
    page.text(75, 310, title, 48, bold=True)
    page.text(75, 360, f"PG · {rng.randint(88, 140)} min", ink=GREY)
    cells = [
        ("Date", f"{start:%a %d %b %Y}"),
        ("Starts", f"{start.hour - 12}:{start:%M} pm"),
        ("Screen", str(rng.randint(1, 12))),
        ("Seat", seat),
        ("Guest", holder),
        ("Paid", f"€{price:.2f}"),
    ]
    for index, (caption, value) in enumerate(cells):
        page.field(75 + 360 * (index % 2), 450 + 115 * (index // 2), caption, value)
    page.square_code(rng, 210, 800, 300)
    footer = [f"Confirmation code {reference}", f"Booked on {bought(rng, start):%d %b %Y}"]
    page.lines(360, 1180, footer, anchor=CENTRE)
    return page.image, Ticket(
        category="cinema",
        date=start.date(),
        time=f"{start:%H:%M}",
        title=title,
        seat=seat,
        holder=holder,
        reference=reference,
        price=price,
    )


def parking(rng: Random) -> Drawn:
    start = moment(rng, 7, 17)
    hours = rng.choice([2, 4, 24])
    expiry = shifted(start, 60 * hours)
    price = hours * rng.choice([60, 90, 120]) / 100
    roll = Roll(fonts.MONO, 25, 1.5)
    roll.centre(f"{rng.choice(invented.PLACES)} Borough Council", bold=True)
    roll.inverse("PAY & DISPLAY", "CAR PARK 4")
    roll.centre("EXPIRES")
    roll.centre(f"{expiry:%H:%M}", scale=2.6, bold=True)
    roll.centre(f"{expiry:%d %b %Y}".upper(), scale=1.4, bold=True)
    roll.rule()
    roll.pair("Parked from", f"{start:%d %b %Y %H:%M}")
    roll.pair("Fee paid", f"£{price:.2f}")
    roll.pair("Vehicle", invented.digits(rng, "ZZ## ZZZ"))
    roll.pair("Machine", invented.digits(rng, "0##"))
    roll.rule()
    roll.centre("Display clearly inside windscreen", "Penalty charge £70.00", scale=0.85)
    ticket = Ticket(category="parking", date=start.date(), time=f"{start:%H:%M}", price=price)
    return roll.tear(), ticket
