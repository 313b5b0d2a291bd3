"""Invoices, scanned or photographed with care.

Held out: whoever tunes the extractor should not read this package or its pictures.
"""

from collections.abc import Iterator
from random import Random

from .. import camera
from ..sample import Json, Sample
from ..schemas import document, field, record
from . import english, regions, translated
from .invoice import invent

LAYOUTS = [
    (english.classic, regions.US),
    (english.banner, regions.CANADA),
    (english.sidebar, regions.UK),
    (english.typewritten, regions.US),
    (english.remittance, regions.AUSTRALIA),
    (english.boxed, regions.UK),
]
FOREIGN = [
    (translated.german, regions.GERMANY),
    (translated.french, regions.FRANCE),
    (translated.korean, regions.KOREA),
]


def schema() -> Json:
    line = {
        "description": field("string", "What was supplied"),
        "quantity": field("number", "Number of units or hours"),
        "unitPrice": field("number", "Price of one unit, before tax"),
        "amount": field("number", "Line total, before tax"),
    }
    currencies = ["USD", "EUR", "GBP", "CAD", "AUD", "KRW"]
    properties = {
        "vendorName": field("string", "Company that issued the invoice"),
        "invoiceNumber": field("string", "The vendor's number for this invoice"),
        "issueDate": field("string", "When the invoice was issued", format="date"),
        "dueDate": field("string", "Payment deadline, if stated", nullable=True, format="date"),
        "poNumber": field("string", "The customer's purchase order, if any", nullable=True),
        "currency": field("string", "ISO 4217 code of the amounts", enum=currencies),
        "lineItems": field("array", "The goods and services billed", items=record(line)),
        "taxAmount": field("number", "Sales tax or VAT, if charged", nullable=True),
        "total": field("number", "Invoice total including tax, before any deposit is deducted"),
        "balanceDue": field("number", "What remains to be paid"),
    }
    return document("Invoice", properties)


def samples(rng: Random) -> Iterator[Sample]:
    for index, (layout, region) in enumerate(LAYOUTS * 3 + FOREIGN * 2):
        invoice = invent(rng, region)
        paper = layout(invoice)
        name = layout.__name__
        # Five shares no factor with the counts of layouts, so each meets several media.
        if index % 5 in (1, 3):
            yield Sample(name, camera.photograph(rng, paper, 0.3), invoice.label())
        elif index % 5 == 4:
            yield Sample(name, camera.scan(rng, paper), invoice.label(), "pdf")
        else:
            yield Sample(name, camera.scan(rng, paper), invoice.label())
