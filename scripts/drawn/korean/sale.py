"""One sale at a till: its details, and the blocks that many receipts share."""

from dataclasses import dataclass
from datetime import date
from random import Random

from .. import fonts, invented
from ..roll import Roll

# What a layout printed: the store's name and the amount paid.
Printed = tuple[str, int]

FACES = [fonts.CODING, fonts.CODING, fonts.GOTHIC, fonts.BARUN, fonts.NOTO, fonts.NOTO_SERIF]
SPELLINGS = [
    "{0:%Y-%m-%d}",
    "{0:%Y-%m-%d}",
    "{0:%Y.%m.%d}",
    "{0:%Y/%m/%d}",
    "{0:%y/%m/%d}",
    "{0.year}년 {0.month}월 {0.day}일",
]


@dataclass(frozen=True)
class Item:
    name: str
    price: int
    count: int

    @property
    def amount(self) -> int:
        return self.price * self.count


def total(items: list[Item]) -> int:
    return sum(item.amount for item in items)


def vat(amount: int) -> int:
    """The tenth that a Korean price includes."""
    return round(amount / 11)


class Sale:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.roll = Roll(rng.choice(FACES), rng.randint(23, 25), rng.uniform(1.25, 1.45))
        self.day = invented.day(rng)
        self.spelling = rng.choice(SPELLINGS)
        self.currency = rng.choice(["{:,}", "{:,}", "{:,}원", "{:,} 원", "₩{:,}"])
        self.moment = f"{self.spell(self.day)} {invented.clock(rng)}:{rng.randrange(60):02}"
        self.brand = rng.choice(invented.KOREAN_BRANDS)
        self.branch = rng.choice(invented.KOREAN_TOWNS) + rng.choice(["점", "역점", "중앙점"])
        self.owner = rng.choice(invented.KOREAN_PEOPLE)
        self.address = invented.korean_address(rng)
        self.phone = invented.korean_phone(rng)
        self.business = invented.business_number(rng)
        self.card = rng.choice(invented.KOREAN_TOWNS) + "카드"

    def spell(self, day: date) -> str:
        return self.spelling.format(day)

    def deadline(self, days: int) -> str:
        return self.spell(invented.later(self.day, days))

    def money(self, amount: int) -> str:
        return self.currency.format(amount)

    def digits(self, pattern: str) -> str:
        return invented.digits(self.rng, pattern)

    def basket(self, prices: dict[str, int], most: int) -> list[Item]:
        items = []
        for name in self.rng.sample(list(prices), self.rng.randint(2, most)):
            price = prices[name] + 100 * self.rng.randint(0, 5)
            items.append(Item(name, price, self.rng.choice([1, 1, 1, 2, 2, 3])))
        return items

    def tendered(self, amount: int) -> int:
        note = self.rng.choice([10_000, 50_000])
        return (amount // note + 1) * note

    def print_approval(self, amount: int) -> None:
        self.roll.pair("카드종류:", self.card)
        self.roll.pair("카드번호:", self.digits("9###-##**-****-###*"))
        self.roll.pair("할부개월: 일시불", self.digits("승인번호: ########"))
        self.roll.pair("승인금액:", self.money(amount))
