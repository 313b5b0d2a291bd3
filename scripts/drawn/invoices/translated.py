"""Layouts of invoices in other languages."""

from PIL.Image import Image

from .. import fonts
from ..page import CENTRE, GREY
from .blocks import END, START, a4, grid, items, pairs, party, totals
from .invoice import Invoice


def german(invoice: Invoice) -> Image:
    page = a4(fonts.SANS)
    page.text(560, 130, invoice.vendor[0], 32, bold=True, ink="#8a1f2b")
    page.text(START, 290, " · ".join(invoice.vendor), 15, ink=GREY)
    page.lines(START, 340, invoice.customer)
    details = invoice.details(
        "Rechnungs-Nr.", "Rechnungsdatum", "Lieferdatum", "Ihre Bestellung", "Zahlbar bis"
    )
    pairs(page, 760, 330, [*details, ("Kunden-Nr.", invoice.account)])
    page.text(START, 610, "Rechnung", 38, bold=True)
    page.text(START, 665, "Für unsere Leistungen berechnen wir Ihnen:")
    y = items(page, 760, invoice, ["Bezeichnung", "Menge", "Einzelpreis", "Gesamt"], "#e8e8e8")
    y = totals(page, y, invoice.sums("Summe netto", "Rechnungsbetrag", "Anzahlung", "Restbetrag"))
    page.lines(START, y, ["Bitte überweisen Sie den Betrag ohne Abzug.", "Mit freundlichen Grüßen"])
    page.text(START, 1660, "Musterbank · IBAN DE00 0000 0000 1234 5678 90 · HRB 00123", 18)
    return page.image


def french(invoice: Invoice) -> Image:
    page = a4(fonts.SERIF)
    page.text(START, 130, invoice.vendor[0], 32, bold=True)
    page.lines(START, 175, [*invoice.vendor[1:], "SIRET 000 123 456 00012"])
    page.draw.rounded_rectangle((680, 260, END, 440), 14, outline="black", width=2)
    party(page, 705, 300, "Client", invoice.customer)
    details = invoice.details("FACTURE N°", "Émise le", "Livrée le", "Bon de commande", "Échéance")
    page.text(START, 490, " ".join(details[0]), 34, bold=True)
    page.lines(START, 540, [f"{caption} : {value}" for caption, value in details[1:]])
    headings = ["Désignation", "Qté", "P.U. HT", "Montant HT"]
    y = grid(page, 700, [START, 620, 740, 940, END], [headings, *invoice.rows()])
    y = totals(page, y, invoice.sums("Total HT", "Total TTC", "Acompte versé", "Net à payer"))
    page.text(START, y, "En cas de retard, indemnité forfaitaire de recouvrement : 40,00 €.", 19)
    return page.image


def korean(invoice: Invoice) -> Image:
    page = a4(fonts.BARUN)
    page.text(620, 170, "청  구  서", 60, anchor=CENTRE, bold=True)
    page.text(START, 300, f"{invoice.customer[0]} 귀하", 30, bold=True)
    details = invoice.details("청구번호", "발행일자", "납품일자", "발주번호", "납부기한")
    page.lines(START, 360, [f"{caption} : {value}" for caption, value in details])
    supplier = [
        ("공급자", "등록번호 100-00-12345"),
        ("상    호", invoice.vendor[0]),
        ("대 표 자", "홍길동 (인)"),
        ("주    소", invoice.vendor[1]),
    ]
    grid(page, 270, [620, 770, END], supplier)
    page.text(START, 590, "아래와 같이 청구합니다.")
    page.text(START, 650, f"청구금액  ₩{invoice.figure(invoice.balance)}", 34, bold=True)
    headings = ["품    목", "수량", "단    가", "공급가액"]
    y = grid(page, 700, [START, 580, 720, 930, END], [headings, *invoice.rows()])
    y = totals(page, y, invoice.sums("공급가액 계", "합    계", "선 수 금", "잔    액"))
    page.text(START, y, "입금계좌 : 가상은행 000-123456-00-789")
    return page.image
