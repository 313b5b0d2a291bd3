"""Receipts for food and drink."""

from .sale import Printed, Sale, total, vat

DISHES = {
    "김치찌개": 9000,
    "제육볶음": 11000,
    "물냉면": 9500,
    "해물파전": 16000,
    "공기밥": 1000,
    "소주": 5000,
}
DRINKS = {"아메리카노": 4000, "카페라떼": 4500, "자몽에이드": 5500, "유자차": 5000}
BREADS = {"단팥빵": 1800, "소금빵": 2800, "우유식빵": 4200, "크림치즈베이글": 3900, "롤케익": 14000}


def restaurant(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.brand + sale.rng.choice([" 식당", " 숯불갈비", "밥상", " 칼국수"])
    items = sale.basket(DISHES, 5)
    paid = total(items)
    ends = [0.58, 0.73, 1]
    roll.centre("[ 영 수 증 ]", scale=1.6, bold=True)
    roll.feed(0.6)
    roll.left(f"[매장명] {store}", f"[사업자] {sale.business}", f"[주  소] {sale.address}")
    roll.pair(f"[대표자] {sale.owner}", f"[TEL] {sale.phone}")
    roll.left(f"[매출일] {sale.moment}", sale.digits("[영수증] 01-00## / 테이블 1#"))
    roll.rule("=")
    roll.cells(ends, "메 뉴", "단 가", "수량", "금 액")
    roll.rule()
    for item in items:
        roll.cells(ends, item.name, f"{item.price:,}", str(item.count), f"{item.amount:,}")
    roll.rule()
    roll.tall("합 계  금 액", sale.money(paid))
    roll.rule()
    roll.pair("부가세 과세물품가액", f"{paid - vat(paid):,}", indent=100)
    roll.pair("부      가      세", f"{vat(paid):,}", indent=100)
    roll.rule()
    roll.centre("*** 신용승인정보(고객용) ***")
    sale.print_approval(paid)
    roll.centre("찾아주셔서 감사합니다")
    return store, paid


def cafe(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.rng.choice([f"카페 {sale.brand}", f"{sale.brand}커피 {sale.branch}"])
    items = sale.basket(DRINKS, 3)
    coupon = sale.rng.choice([0, 500, 1000, 2000])
    paid = total(items) - coupon
    roll.centre("주문번호")
    roll.centre(sale.digits("A-1##"), scale=2.4, bold=True)
    roll.rule()
    roll.centre(store, scale=1.2, bold=True)
    roll.centre(sale.address, f"{sale.owner} {sale.business} T.{sale.phone}", scale=0.9)
    roll.pair("[포장]", sale.moment)
    roll.rule()
    for item in items:
        roll.cells([0.7, 1], item.name, str(item.count), f"{item.amount:,}")
        roll.pair(sale.rng.choice(["- ICE", "- 연하게", "- 시럽 빼고"]), "0", 0.9, indent=30)
    roll.rule()
    roll.pair("주문금액", sale.money(total(items)))
    roll.pair("쿠폰할인", f"{-coupon:,}")
    roll.pair("총 결제금액", sale.money(paid), 1.3, bold=True)
    roll.pair("(부가세포함)", f"({vat(paid):,})", 0.9)
    roll.rule()
    roll.pair("선불카드 결제", f"{paid:,}")
    roll.pair("카드잔액", f"{sale.rng.randint(10, 700) * 100:,}")
    roll.feed(0.5)
    roll.centre(f"스탬프 유효기간 {sale.deadline(180)}", sale.digits("WIFI 비밀번호 cafe####"))
    return store, paid


def bakery(sale: Sale) -> Printed:
    roll = sale.roll
    store = sale.brand + sale.rng.choice([" 베이커리", "제과", " 빵집"])
    items = sale.basket(BREADS, 5)
    discount = total(items) // 1000 * 100
    paid = total(items) - discount
    cash = sale.tendered(paid)
    roll.left("영수증 (고객용)", scale=1.2, bold=True)
    roll.left(f"{store} / {sale.business} / {sale.owner}", sale.address, f"Tel {sale.phone}")
    roll.left(f"판매일시 : {sale.moment}")
    roll.rule("*")
    for item in items:
        roll.pair(f"{item.name} x{item.count}", sale.money(item.amount))
    roll.rule("*")
    roll.pair("소      계", sale.money(total(items)))
    roll.pair("할      인", sale.money(discount))
    roll.pair("청 구 금 액", sale.money(paid), bold=True)
    roll.pair("받 은 금 액", sale.money(cash))
    roll.pair("거 스 름 돈", sale.money(cash - paid))
    roll.rule()
    roll.left(sale.digits("현금영수증(소득공제) 010-****-####"), sale.digits("승인번호 #########"))
    roll.centre("30,000원 이상 구매시 식빵 증정", f"(행사기간 ~{sale.deadline(12)})")
    return store, paid
