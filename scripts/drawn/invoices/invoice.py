"""An invoice's content, apart from its layout."""

from dataclasses import dataclass
from datetime import date
from random import Random

from .. import invented
from ..sample import Json
from .regions import Region

Pair = tuple[str, str]


@dataclass(frozen=True)
class Line:
    description: str
    quantity: int
    price: int

    @property
    def amount(self) -> int:
        return self.quantity * self.price


@dataclass(frozen=True)
class Invoice:
    """Sums are in the currency's smallest unit, so that they add up exactly."""

    region: Region
    spelling: str
    vendor: list[str]
    customer: list[str]
    account: str
    number: str
    order: str | None
    issued: date
    delivered: date
    due: date | None
    lines: list[Line]
    subtotal: int
    tax: int | None
    deposit: int

    @property
    def total(self) -> int:
        return self.subtotal + (self.tax or 0)

    @property
    def balance(self) -> int:
        return self.total - self.deposit

    def value(self, amount: int) -> float:
        return amount / 100 if self.region.decimals else amount

    def figure(self, amount: int) -> str:
        marks = {ord(","): self.region.thousands_mark, ord("."): self.region.decimal_mark}
        return f"{self.value(amount):,.{self.region.decimals}f}".translate(marks)

    def money(self, amount: int) -> str:
        return self.region.symbol.format(self.figure(amount))

    def spell(self, day: date) -> str:
        return day.strftime(self.spelling)

    def details(self, number: str, issued: str, delivered: str, order: str, due: str) -> list[Pair]:
        """The references and dates that this invoice has, under the given captions."""
        pairs = [
            (number, self.number),
            (issued, self.spell(self.issued)),
            (delivered, self.spell(self.delivered)),
        ]
        if self.order:
            pairs.append((order, self.order))
        if self.due:
            pairs.append((due, self.spell(self.due)))
        return pairs

    def sums(self, subtotal: str, total: str, deposit: str, balance: str) -> list[Pair]:
        pairs = [(subtotal, self.money(self.subtotal))]
        if self.tax is not None:
            caption = f"{self.region.tax_name} {self.region.tax_percent}%"
            pairs.append((caption, self.money(self.tax)))
        pairs.append((total, self.money(self.total)))
        if self.deposit:
            pairs.append((deposit, "-" + self.money(self.deposit)))
            pairs.append((balance, self.money(self.balance)))
        return pairs

    def rows(self) -> list[list[str]]:
        return [
            [line.description, str(line.quantity), *map(self.figure, (line.price, line.amount))]
            for line in self.lines
        ]

    def label(self) -> Json:
        items = [
            {
                "description": line.description,
                "quantity": line.quantity,
                "unitPrice": self.value(line.price),
                "amount": self.value(line.amount),
            }
            for line in self.lines
        ]
        return {
            "vendorName": self.vendor[0],
            "invoiceNumber": self.number,
            "issueDate": self.issued.isoformat(),
            "dueDate": self.due.isoformat() if self.due else None,
            "poNumber": self.order,
            "currency": self.region.currency,
            "lineItems": items,
            "taxAmount": None if self.tax is None else self.value(self.tax),
            "total": self.value(self.total),
            "balanceDue": self.value(self.balance),
        }


def invent(rng: Random, region: Region) -> Invoice:
    vendor, customer = rng.sample(region.companies, 2)
    issued = invented.day(rng)
    lines = [
        Line(name, rng.choice([1, 1, 2, 3, 5, 12]), region.goods[name] + 100 * rng.randint(0, 9))
        for name in rng.sample(list(region.goods), rng.randint(1, 5))
    ]
    subtotal = sum(line.amount for line in lines)
    number = rng.choice(["INV-#####", f"{issued.year}-0###", "10####", f"A{issued:%y}/####"])
    order = rng.choice(["PO-#####", "45000#####"])
    # American vendors often charge no sales tax.
    untaxed = region.currency == "USD" and rng.random() < 0.5
    return Invoice(
        region=region,
        spelling=rng.choice(region.spellings),
        vendor=[vendor, *(invented.digits(rng, line) for line in region.address)],
        customer=[customer, *(invented.digits(rng, line) for line in region.address)],
        account=invented.digits(rng, "C-#####"),
        number=invented.digits(rng, number),
        order=invented.digits(rng, order) if rng.random() < 0.6 else None,
        issued=issued,
        delivered=invented.later(issued, -rng.randint(1, 12)),
        due=invented.later(issued, rng.choice([14, 30, 45])) if rng.random() < 0.75 else None,
        lines=lines,
        subtotal=subtotal,
        tax=None if untaxed else int(subtotal * region.tax_percent / 100 + 0.5),
        deposit=subtotal // 4000 * 1000 if rng.random() < 0.45 else 0,
    )
