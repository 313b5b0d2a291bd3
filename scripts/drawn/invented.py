"""Fictional names, numbers and dates."""

from datetime import date, timedelta
from random import Random

FIRST_DAY = date(2023, 1, 1)
LAST_DAY = date(2026, 11, 30)

PEOPLE = ["Jane Sample", "John Doe", "Alex Example", "Mary Specimen", "Sam Placeholder", "Ann Roe"]
PLACES = ["Exampleton", "Sampleford", "Mockbridge", "Fablewick", "Testbury", "Nowhere Bay"]
KOREAN_PEOPLE = ["홍길동", "김가상", "이예시", "박견본", "성춘향", "이몽룡", "전우치"]
KOREAN_BRANDS = [
    "달토끼",
    "구름섬",
    "도깨비",
    "별주부",
    "흥부네",
    "은하수",
    "솔방울",
    "꿈나래",
    "무지개샘",
    "콩쥐네",
]
KOREAN_TOWNS = ["가상", "예시", "견본", "율도", "샘플", "모형"]


def day(rng: Random) -> date:
    return later(FIRST_DAY, rng.randint(0, (LAST_DAY - FIRST_DAY).days))


def later(start: date, days: int) -> date:
    return start + timedelta(days=days)


def clock(rng: Random) -> str:
    return f"{rng.randint(8, 21):02}:{rng.randrange(60):02}"


def digits(rng: Random, pattern: str) -> str:
    """Puts a digit in place of each #."""
    return "".join(str(rng.randrange(10)) if mark == "#" else mark for mark in pattern)


def korean_date(when: date) -> str:
    return f"{when.year}년 {when.month}월 {when.day}일"


def korean_address(rng: Random) -> str:
    city = rng.choice(["서울특별시", "부산광역시", "대전광역시", "인천시", "서울"])
    district, road = rng.sample(KOREAN_TOWNS, 2)
    return f"{city} {district}구 {road}로 {rng.randint(1, 240)}"


def korean_phone(rng: Random) -> str:
    # No exchange begins with 0, so nobody has these numbers.
    return digits(rng, rng.choice(["02-0##-####", "051-0##-####", "042)0##-####"]))


def business_number(rng: Random) -> str:
    return digits(rng, "1##-##-#####")
