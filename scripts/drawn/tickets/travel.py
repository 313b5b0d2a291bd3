"""Tickets for journeys."""

from random import Random

from .. import fonts, invented
from ..page import CENTRE, LEFT, RIGHT, Page
from ..roll import Roll
from .ticket import Drawn, Ticket, bought, code, moment, shifted, weekday


def train(rng: Random) -> Drawn:
    start = moment(rng, 6, 19)
    origin, destination = rng.sample(invented.PLACES, 2)
    seat = str(rng.randint(11, 78)) if rng.random() < 0.6 else None
    reference = code(rng, 8)
    price = rng.randint(120, 1400) / 10
    page = Page(1000, 620, fonts.SANS, 26, "#f6f3d9")
    page.draw.rectangle((0, 0, 1000, 85), fill="#ee8a3a")
    page.draw.rectangle((0, 545, 1000, 620), fill="#ee8a3a")
    page.row(56, [(40, LEFT), (960, RIGHT)], ["Fable Rail", "Advance Single"], 34, bold=True)
    page.field(40, 140, "From", origin, 36)
    page.field(40, 245, "To", destination, 36)
    page.field(520, 140, "Date of travel", f"{start:%d %b %Y}")
    page.field(520, 245, "Departs", f"{start:%H:%M}")
    page.field(760, 245, "Arrives", f"{shifted(start, rng.randint(35, 200)):%H:%M}")
    page.text(40, 370, f"Coach {rng.choice('BCD')}  Seat {seat}" if seat else "No seat reserved")
    page.lines(40, 430, ["Adult, Standard Class", f"Booking ref {reference}"])
    page.text(960, 480, f"£{price:.2f}", 44, anchor=RIGHT, bold=True)
    footer = [invented.digits(rng, "#####-####-##"), f"Printed {bought(rng, start):%d/%m/%y %H:%M}"]
    page.row(592, [(40, LEFT), (960, RIGHT)], footer, 22)
    return page.image, Ticket(
        category="train",
        date=start.date(),
        time=f"{start:%H:%M}",
        origin=origin,
        destination=destination,
        seat=seat,
        reference=reference,
        price=price,
    )


def korean_train(rng: Random) -> Drawn:
    start = moment(rng, 6, 19)
    origin, destination = rng.sample(["서울", "대전", "동대구", "부산", "익산", "강릉"], 2)
    seat = f"{rng.randint(1, 15)}{rng.choice('ABCD')}"
    reference = invented.digits(rng, "8####-####-##")
    fare = rng.randint(200, 600) * 100
    discount = rng.choice([0, 2000, 4500])
    page = Page(960, 620, fonts.BARUN, 27, "#eaf3fb")
    page.row(70, [(40, LEFT), (920, RIGHT)], ["승 차 권", "은하수철도"], 34, bold=True)
    page.rule(40, 920, 92, 4, "#2460a8")
    page.text(40, 145, f"승차일자  {invented.korean_date(start)} ({weekday(start)})")
    columns = [(240, CENTRE), (480, CENTRE), (720, CENTRE)]
    page.row(245, columns, [origin, "→", destination], 60, bold=True)
    arrival = shifted(start, rng.randint(55, 170))
    page.row(300, columns, [f"{start:%H:%M}", "", f"{arrival:%H:%M}"], 36)
    service = f"고속 {rng.randint(101, 499)}열차   일반실   {rng.randint(2, 18)}호차 {seat}"
    page.text(480, 375, service, 32, anchor=CENTRE, bold=True)
    page.rule(40, 920, 405, 1)
    sums = [f"운임요금 {fare:,}", f"할인 {discount:,}", f"영수액 {fare - discount:,}원"]
    page.row(455, [(40, LEFT), (380, LEFT), (920, RIGHT)], sums)
    page.lines(40, 520, [f"예약번호 {reference}", f"발행일시 {bought(rng, start):%Y-%m-%d %H:%M}"])
    page.square_code(rng, 820, 485, 100)
    return page.image, Ticket(
        category="train",
        date=start.date(),
        time=f"{start:%H:%M}",
        origin=origin,
        destination=destination,
        seat=seat,
        reference=reference,
        price=fare - discount,
    )


def boarding_pass(rng: Random) -> Drawn:
    start = moment(rng, 7, 22)
    origin, destination = rng.sample(["SEOUL", "LONDON", "DENVER", "OSAKA", "LISBON", "SYDNEY"], 2)
    given, family = rng.choice(invented.PEOPLE).upper().split()
    holder = f"{family}/{given}"
    seat = f"{rng.randint(8, 54)}{rng.choice('ACDF')}"
    reference = code(rng, 6)
    page = Page(1400, 560, fonts.MONO, 26)
    page.draw.rectangle((0, 0, 1400, 80), fill="#23407a")
    heading = ["PAPER KITE AIR", "BOARDING PASS", "ECONOMY"]
    page.row(54, [(40, LEFT), (620, LEFT), (1080, LEFT)], heading, 32, bold=True, ink="white")
    rows = [
        [("PASSENGER", holder), ("FLIGHT", f"ZZ{rng.randint(100, 999)}"), ("PNR", reference)],
        [("FROM", origin), ("TO", destination), ("DATE", f"{start:%d%b%Y}".upper())],
        [
            ("BOARDING TIME", f"{shifted(start, -40):%H:%M}"),
            ("DEPARTURE", f"{start:%H:%M}"),
            ("GATE", f"B{rng.randint(1, 40)}"),
        ],
    ]
    for index, row in enumerate(rows):
        for x, (caption, value) in zip([40, 440, 760], row, strict=True):
            page.field(x, 130 + 100 * index, caption, value, 30)
    page.barcode(rng, (40, 420, 560, 500))
    page.text(600, 470, invented.digits(rng, "ETKT 000 ##########"), 22)
    page.text(40, 535, "GATE CLOSES 15 MINUTES BEFORE DEPARTURE", 19)
    for y in range(90, 560, 20):
        page.draw.line((1040, y, 1040, y + 10), fill="grey", width=2)
    page.lines(1080, 140, [holder, f"{origin} - {destination}"])
    page.field(1080, 270, "SEAT", seat, 60)
    page.field(1080, 420, "SEQ", invented.digits(rng, "0##"))
    return page.image, Ticket(
        category="flight",
        date=start.date(),
        time=f"{start:%H:%M}",
        origin=origin,
        destination=destination,
        seat=seat,
        holder=holder,
        reference=reference,
    )


def korean_bus(rng: Random) -> Drawn:
    start = moment(rng, 7, 21)
    origin, destination = rng.sample(["동서울", "전주", "속초", "광주", "통영", "청주"], 2)
    seat = str(rng.randint(1, 28))
    price = rng.randint(110, 390) * 100
    roll = Roll(fonts.CODING, 25, 1.5)
    roll.centre("고속버스 승차권 (승객용)", scale=1.3, bold=True)
    roll.rule("=")
    roll.pair("출발지", "도착지")
    roll.pair(origin, destination, 2, bold=True)
    roll.rule()
    roll.cells([0.6, 0.8, 1], "출발일", "출발시각", "등급", "좌석")
    roll.cells([0.6, 0.8, 1], f"{start:%Y.%m.%d}", f"{start:%H:%M}", "우등", seat)
    roll.rule()
    roll.pair("운송회사 구름섬고속", f"승차홈 {rng.randint(1, 30)}")
    roll.tall("요    금", f"{price:,}원")
    roll.left(invented.digits(rng, "카드승인 ########"))
    roll.left(f"발권 {bought(rng, start):%Y.%m.%d %H:%M}", "출발 후 취소시 수수료 30%")
    roll.barcode(rng, "")
    return roll.tear(), Ticket(
        category="bus",
        date=start.date(),
        time=f"{start:%H:%M}",
        origin=origin,
        destination=destination,
        seat=seat,
        price=price,
    )
