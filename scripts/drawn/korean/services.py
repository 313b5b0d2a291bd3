"""Slips from card terminals, and receipts for services."""

from .sale import Printed, Sale, vat


def card_slip(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.brand + sale.rng.choice(["헤어", " 정육점", "서점", " 꽃집", "안경원"])
    paid = sale.rng.randint(16, 300) * 500
    roll.centre("신용카드 매출전표", scale=1.4, bold=True)
    roll.pair(sale.digits("단말기:##########"), sale.digits("전표:######"))
    roll.rule()
    roll.left(f"{sale.card}  IC신용승인", bold=True)
    roll.left(sale.digits("카드번호 9###-##**-****-####"), "유효기간 **/**   일시불")
    roll.left(f"거래일시 {sale.moment}")
    roll.rule()
    roll.pair("금      액", sale.money(paid - vat(paid)), 1.15, indent=120)
    roll.pair("부  가  세", sale.money(vat(paid)), 1.15, indent=120)
    roll.pair("봉  사  료", sale.money(0), 1.15, indent=120)
    roll.pair("합      계", sale.money(paid), 1.15, bold=True, indent=120)
    roll.rule()
    roll.tall("승인번호", sale.digits("########"))
    roll.left(f"매입사명 {sale.card}", sale.digits("가맹점번호 #########"))
    roll.left(f"가맹점명 {store}", f"사업자번호 {sale.business}")
    roll.pair(f"대표자명 {sale.owner}", f"TEL {sale.phone}")
    roll.left(sale.address)
    roll.centre("* 감사합니다 *", "(회원용)")
    return store, paid


def pharmacy(sale: Sale) -> Printed:
    roll = sale.roll
    store = f"{sale.brand}약국"
    cost = sale.rng.randint(900, 6000) * 10
    share = cost * 3 // 1000 * 100
    uninsured = sale.rng.choice([0, 3000, 4500, 12000])
    paid = share + uninsured
    roll.centre("약제비 계산서·영수증", scale=1.4, bold=True)
    roll.feed(0.5)
    rows = [
        ("영수증번호", sale.digits("####-#####")),
        ("환자성명", sale.rng.choice(["홍*동", "성*향", "이*룡"])),
        ("조제일자", sale.spell(sale.day)),
        ("투약일수", f"{sale.rng.choice([3, 5, 7, 30])}일"),
        ("약제비총액(①+②+③)", sale.money(cost + uninsured)),
        ("본인부담금 ①", sale.money(share)),
        ("보험자부담금 ②", sale.money(cost - share)),
        ("비급여 ③", sale.money(uninsured)),
        ("총수납금액(①+③)", sale.money(paid)),
        ("사업자등록번호", sale.business),
        ("상      호", store),
        ("성      명", sale.owner),
    ]
    for caption, value in rows:
        top = roll.y + 12
        roll.feed(0.35)
        roll.pair(caption, value)
        roll.page.draw.rectangle((20, top, 350, roll.y + 12), outline="black")
        roll.page.draw.rectangle((350, top, 620, roll.y + 12), outline="black")
    roll.feed(0.5)
    roll.left(sale.address, "이 계산서는 의료비 공제신청에 사용할 수 있습니다.", scale=0.9)
    return store, paid


def taxi(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.brand + sale.rng.choice(["운수", "택시", "교통"])
    metres = sale.rng.randint(2000, 28000)
    fare = 4800 + (metres - 1600) // 131 * 100
    toll = sale.rng.choice([0, 0, 1000, 2000])
    paid = fare + toll
    roll.centre("영 수 증", scale=1.6, bold=True)
    roll.centre("(승객용)")
    roll.left(f"상    호 : {store}", f"사업자번호 : {sale.business}")
    roll.left(sale.digits("차량번호 : 서울00바####"), f"전화번호 : {sale.phone}")
    roll.left(f"거래일시 : {sale.moment}", f"주행거리 : {metres / 1000:.2f} Km")
    roll.rule()
    roll.left(f"승차요금 : {sale.money(fare)}", f"통 행 료 : {sale.money(toll)}")
    roll.left(f"결제요금 : {sale.money(paid)}", scale=1.4, bold=True)
    roll.rule()
    roll.left(sale.digits("카드번호 : 9###-****-****-####"), sale.digits("승인번호 : ########"))
    roll.centre("이용해 주셔서 감사합니다", sale.digits("분실물 문의 02-0##-####"))
    return store, paid


def petrol(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.brand + sale.rng.choice(["주유소", " 셀프주유소"])
    price = sale.rng.randint(1480, 1890)
    paid = sale.rng.randint(30, 110) * 1000
    ends = [0.45, 0.73, 1]
    roll.inverse("매 출 전 표", "고객용")
    roll.left(store, scale=1.2, bold=True)
    roll.left(f"{sale.business}  대표:{sale.owner}", sale.address, f"TEL:{sale.phone}")
    roll.pair(sale.moment, f"주유기:{sale.rng.randint(1, 12):02}")
    roll.rule("=")
    roll.cells(ends, "유종", "단가", "수량(L)", "금액")
    fuel = sale.rng.choice(["휘발유", "경유"])
    roll.cells(ends, fuel, f"{price:,}", f"{paid / price:.3f}", f"{paid:,}")
    roll.rule("=")
    roll.pair("공급가액", sale.money(paid - vat(paid)))
    roll.pair("세    액", sale.money(vat(paid)))
    roll.tall("합계금액", sale.money(paid))
    roll.rule()
    sale.print_approval(paid)
    roll.left("* 선승인 150,000원은 자동 취소되었습니다", scale=0.9)
    roll.rule()
    roll.centre("세차 2,000원 할인권", scale=1.3, bold=True)
    roll.centre(f"사용기한 {sale.deadline(14)}")
    roll.barcode(sale.rng, sale.digits("#" * 12))
    return store, paid


def cash_slip(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.brand + sale.rng.choice(["세탁소", " 철물점", "문구", " 사진관"])
    paid = sale.rng.randint(6, 160) * 500
    roll.centre("현금영수증", scale=1.5, bold=True)
    roll.centre("현금(소득공제)")
    roll.rule()
    # This kind of terminal prints each caption above its value.
    blocks = [
        [("가맹점명", store), ("대표자", sale.owner)],
        [("사업자번호", sale.business), ("전화번호", sale.phone)],
        [("거래일자", sale.spell(sale.day)), ("승인번호", sale.digits("#########"))],
        [("공급가액", sale.money(paid - vat(paid))), ("부가세", sale.money(vat(paid)))],
        [("봉사료", sale.money(0)), ("총 거래금액", sale.money(paid))],
    ]
    for (left_caption, left_value), (right_caption, right_value) in blocks:
        roll.pair(left_caption, right_caption, 0.9)
        roll.pair(left_value, right_value, 1.1, bold=True)
        roll.rule()
    roll.left(sale.digits("식별번호 010-****-####"), sale.address)
    return store, paid
