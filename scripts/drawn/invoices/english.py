"""Layouts of invoices in English."""

from PIL.Image import Image

from .. import fonts, invented
from ..page import CENTRE, GREY, LEFT, RIGHT
from .blocks import END, START, a4, grid, items, pairs, party, totals
from .invoice import Invoice


def classic(invoice: Invoice) -> Image:
    page = a4(fonts.SANS)
    page.text(START, 140, invoice.vendor[0], 34, bold=True)
    page.lines(START, 185, [*invoice.vendor[1:], "Phone (202) 555-0142"])
    page.text(END, 150, "INVOICE", 58, anchor=RIGHT, bold=True, ink="#7088b0")
    pairs(page, 720, 230, invoice.details("Invoice #", "Date", "Ship date", "P.O. #", "Due date"))
    party(page, START, 480, "BILL TO", invoice.customer)
    party(page, 660, 480, "SHIP TO", ["Receiving, Dock 4", *invoice.customer[1:]])
    y = items(page, 700, invoice, ["DESCRIPTION", "QTY", "UNIT PRICE", "AMOUNT"], "#d5deee")
    y = totals(page, y, invoice.sums("Subtotal", "TOTAL", "Deposit received", "BALANCE DUE"))
    page.text(START, y, f"Make all checks payable to {invoice.vendor[0]}")
    page.text(620, 1640, "Thank you for your business!", anchor=CENTRE, bold=True)
    return page.image


def banner(invoice: Invoice) -> Image:
    page = a4(fonts.NOTO)
    page.draw.rectangle((0, 0, 1240, 250), fill="#1f5f6b")
    page.text(START, 150, "Invoice", 72, ink="white")
    for index, line in enumerate(invoice.vendor):
        page.text(END, 95 + 40 * index, line, 25, anchor=RIGHT, ink="white", bold=index == 0)
    party(page, START, 340, "Billed to", invoice.customer)
    page.field(850, 340, "Amount due (CAD)", invoice.money(invoice.balance), 50)
    details = invoice.details("Invoice number", "Date of issue", "Work completed", "PO", "Due")
    for index, (caption, value) in enumerate(details):
        page.field(START + 220 * index, 560, caption, value)
    y = items(page, 730, invoice, ["Item", "Units", "Rate", "Line total"], "white")
    y = totals(page, y, invoice.sums("Subtotal", "Total", "Amount paid", "Amount due"))
    party(page, START, y, "Notes", ["A fee of $25.00 applies to returned cheques."])
    return page.image


def sidebar(invoice: Invoice) -> Image:
    page = a4(fonts.NOTO_SERIF)
    page.draw.rectangle((0, 0, 350, 1754), fill="#efe9df")
    details = invoice.details("Invoice ref.", "Issued", "Supplied", "Your order", "Pay by")
    for index, (caption, value) in enumerate([*details, ("Account", invoice.account)]):
        page.field(50, 300 + 110 * index, caption, value)
    page.text(50, 150, "VAT Invoice", 42, bold=True)
    party(page, 400, 300, "For the attention of", invoice.customer)
    party(page, 800, 300, "From", invoice.vendor)
    y = items(page, 560, invoice, ["Details", "Qty", "Each", "Net"], "#efe9df", 400)
    y = totals(page, y, invoice.sums("Net total", "Gross total", "Paid on account", "To pay"))
    party(page, 400, y, "Bank details", ["Sort code 00-00-00", "Account 00123456"])
    page.text(400, 1660, "Registered in England no. 00012345. VAT no. GB 000 1234 56", 19)
    return page.image


def typewritten(invoice: Invoice) -> Image:
    page = a4(fonts.MONO)
    page.lines(620, 120, invoice.vendor, 26, anchor=CENTRE)
    page.text(620, 280, "*** I N V O I C E ***", 28, anchor=CENTRE, bold=True)
    page.lines(START, 370, ["SOLD TO:", *invoice.customer, f"CUST NO: {invoice.account}"])
    details = invoice.details("INV NO", "INV DATE", "SHIPPED", "CUST PO", "NET DUE")
    page.lines(720, 370, [f"{caption:.<12} {value}" for caption, value in details])
    columns = [(140, RIGHT), (190, LEFT), (920, RIGHT), (END, RIGHT)]
    page.row(630, columns, ["QTY", "DESCRIPTION", "PRICE", "EXTENSION"])
    page.text(START, 660, "=" * 80)
    rows = [[quantity, name, price, amount] for name, quantity, price, amount in invoice.rows()]
    y = page.table(700, columns, rows, 38)
    page.text(START, y, "=" * 80)
    sums = invoice.sums("MERCHANDISE", "INVOICE TOTAL", "LESS PREPAYMENT", "PLEASE PAY")
    y = pairs(page, 700, y + 50, sums)
    page.text(START, y + 90, "PAST DUE ACCOUNTS ARE CHARGED 1.5% PER MONTH.")
    page.text(START, 1650, f"PRINTED {invoice.spell(invented.later(invoice.issued, 2))}  PAGE 1/1")
    return page.image


def remittance(invoice: Invoice) -> Image:
    page = a4(fonts.GOTHIC)
    page.text(START, 170, "TAX INVOICE", 52, bold=True)
    page.lines(START + 40, 250, invoice.customer)
    details = invoice.details("Invoice Number", "Invoice Date", "Delivered", "Order", "Due Date")
    for index, (caption, value) in enumerate(details):
        page.field(560, 140 + 78 * index, caption, value)
    page.lines(END, 140, [*invoice.vendor, "ABN 00 123 456 789"], anchor=RIGHT)
    y = items(page, 610, invoice, ["Description", "Quantity", "Unit Price", "Amount AUD"], "white")
    totals(page, y, invoice.sums("Subtotal", "TOTAL AUD", "Less deposit", "AMOUNT DUE"))
    for x in range(START, END, 24):
        page.rule(x, x + 12, 1330)
    page.text(START, 1410, "PAYMENT ADVICE", 38, bold=True)
    party(page, START, 1470, "To:", invoice.vendor)
    slip = [
        ("Customer", invoice.customer[0]),
        ("Account", invoice.account),
        ("Amount Due", invoice.money(invoice.balance)),
        ("Amount Enclosed", "______________"),
    ]
    pairs(page, 660, 1470, slip)
    return page.image


def boxed(invoice: Invoice) -> Image:
    page = a4(fonts.SERIF)
    page.text(620, 140, invoice.vendor[0], 46, anchor=CENTRE, bold=True)
    page.text(620, 185, ", ".join(invoice.vendor[1:]), anchor=CENTRE, ink=GREY)
    page.text(END, 320, "SALES INVOICE", 32, anchor=RIGHT, bold=True)
    party(page, START, 300, "Invoice to", invoice.customer)
    details = invoice.details("Invoice No.", "Invoice Date", "Despatched", "Order No.", "Due")
    edges = [START + (END - START) * index / len(details) for index in range(len(details) + 1)]
    y = grid(page, 480, edges, list(zip(*details, strict=True)))
    headings = ["Goods / Services", "Quantity", "Price", "Net Amount"]
    y = grid(page, y, [START, 600, 760, 950, END], [headings, *invoice.rows()])
    totals(page, y, invoice.sums("Total net", "Invoice total", "Deposit paid", "Outstanding"))
    terms = "Goods remain our property until paid for in full. Your credit limit is £15,000.00."
    page.paragraph(START, y, terms, 500, 19)
    return page.image
