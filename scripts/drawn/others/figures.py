"""Columns of figures, which look the most like a receipt."""

from random import Random

from PIL.Image import Image

from .. import fonts, invented
from ..page import CENTRE, LEFT, RIGHT, Page


def menu(rng: Random) -> Image:
    page = Page(760, 1050, fonts.SERIF, 26, "#fbf4e2")
    page.text(380, 110, "The Paper Lantern", 50, anchor=CENTRE, bold=True)
    page.text(380, 165, "Lunch menu, served 11:30 to 15:00", 22, anchor=CENTRE)
    courses = {
        "STARTERS": ["Tomato soup", "Garlic bread", "Green salad"],
        "MAINS": ["Grilled trout", "Mushroom risotto", "Steak and chips"],
        "DESSERTS": ["Lemon tart", "Apple crumble"],
    }
    y = 260.0
    for course, dishes in courses.items():
        page.text(80, y, course, bold=True)
        rows = [(dish, f"${rng.randint(6, 24)}.50") for dish in dishes]
        y = page.table(y + 50, [(80, LEFT), (680, RIGHT)], rows, 46) + 40
    page.text(380, 980, "All prices include tax", 20, anchor=CENTRE)
    return page.image


def korean_menu(rng: Random) -> Image:
    page = Page(760, 900, fonts.BARUN, 38, "#fff6d8")
    page.text(380, 110, f"{rng.choice(invented.KOREAN_BRANDS)} 분식", 60, anchor=CENTRE, bold=True)
    page.text(380, 185, "차 림 표", anchor=CENTRE)
    dishes = ["떡볶이", "순대", "야채김밥", "라면", "모둠튀김", "잔치국수", "돈가스"]
    rows = [(dish, f"{rng.randint(7, 18) * 500:,}원") for dish in dishes]
    page.table(290, [(100, LEFT), (660, RIGHT)], rows, 72)
    page.text(380, 840, "카드 결제 환영 / 포장 가능", 28, anchor=CENTRE)
    return page.image


def nutrition(rng: Random) -> Image:
    page = Page(620, 720, fonts.SANS, 25)
    page.text(35, 90, "Nutrition Facts", 60, bold=True)
    page.text(35, 140, "Serving size 1 cup (240 g)")
    page.rule(35, 585, 165, 14)
    columns = [(35, LEFT), (585, RIGHT)]
    page.text(35, 205, "Amount per serving", 21, bold=True)
    page.row(255, columns, ["Calories", str(rng.randint(12, 40) * 10)], 44, bold=True)
    page.text(585, 305, "% Daily Value", 21, anchor=RIGHT, bold=True)
    daily = {"Total Fat": 78, "Saturated Fat": 20, "Total Carbohydrate": 275, "Dietary Fiber": 28}
    y = 355
    for name, allowance in daily.items():
        grams = rng.randint(allowance // 10, allowance // 5)
        page.rule(35, 585, y - 35, 1)
        page.row(y, columns, [f"{name} {grams}g", f"{grams / allowance:.0%}"])
        y += 54
    page.rule(35, 585, y - 25, 10)
    page.lines(35, y + 30, ["Made by Sample Foods Co.", f"Best before {invented.day(rng)}"])
    return page.image


def scores(rng: Random) -> Image:
    page = Page(900, 640, fonts.SANS, 27)
    page.text(60, 90, f"{rng.choice(invented.PLACES)} Quiz League", 40, bold=True)
    page.text(60, 140, f"Results of {invented.day(rng):%d/%m/%Y}")
    columns = [(60, LEFT), (440, RIGHT), (640, RIGHT), (840, RIGHT)]
    page.row(220, columns, ["Round", "Owls", "Foxes", "Otters"], bold=True)
    points = [[rng.randint(5, 40) for _ in range(3)] for _ in range(5)]
    rows = [[f"Round {number}", *map(str, row)] for number, row in enumerate(points, start=1)]
    y = page.table(275, columns, rows, 52)
    page.rule(60, 840, y - 30)
    sums = [str(sum(team)) for team in zip(*points, strict=True)]
    page.row(y + 15, columns, ["Total", *sums], bold=True)
    return page.image


def payslip(rng: Random) -> Image:
    page = Page(1100, 800, fonts.SANS)
    gross = rng.randint(220, 480) * 10
    tax = gross * 0.18
    pension = gross * 0.05
    columns = [(70, LEFT), (1030, RIGHT)]
    page.row(100, columns, ["Mock Engineering Ltd", "PAYSLIP"], 36, bold=True)
    employee = f"Employee: {rng.choice(invented.PEOPLE)}"
    page.row(180, columns, [employee, f"Pay date: {invented.day(rng):%d %b %Y}"])
    page.rule(70, 1030, 220)
    rows = [
        ("Basic salary", f"{gross:,.2f}"),
        ("Income tax", f"{tax:,.2f}"),
        ("Pension", f"{pension:,.2f}"),
        ("Total deductions", f"{tax + pension:,.2f}"),
    ]
    y = page.table(290, columns, rows, 60)
    page.rule(70, 1030, y - 20)
    page.row(y + 40, columns, ["Net pay", f"£{gross - tax - pension:,.2f}"], 30, bold=True)
    return page.image


def forecast(rng: Random) -> Image:
    page = Page(720, 900, fonts.SANS, 28, "#d6eaff")
    start = invented.day(rng)
    page.text(60, 100, rng.choice(invented.PLACES), 48, bold=True)
    page.text(60, 155, f"Forecast from {start}")
    rain = [rng.randint(0, 120) / 10 for _ in range(7)]
    rows = [
        (f"{invented.later(start, index):%A}", f"{rng.randint(8, 19)}°C", f"{fall} mm")
        for index, fall in enumerate(rain)
    ]
    rows.append(("Total rainfall", "", f"{sum(rain):.1f} mm"))
    page.table(270, [(60, LEFT), (440, RIGHT), (660, RIGHT)], rows, 76)
    return page.image
