"""Receipts of shops that sell goods."""

from .sale import Printed, Sale, total, vat

GROCERIES = {
    "*국산 콩두부": 2980,
    "*대파 1단": 2480,
    "*삼겹살 600g": 16800,
    "*특란 30구": 7980,
    "매운라면 5입": 4150,
    "진간장 930ml": 6480,
    "왕만두 1kg": 8980,
    "주방세제 리필": 3950,
    "화장지 30롤": 18900,
}
SNACKS = {
    "참치마요삼각김밥": 1200,
    "바나나우유240ml": 1700,
    "생수500ml": 900,
    "불고기도시락": 4900,
    "감자칩60g": 1700,
    "캔커피275ml": 2200,
}
CLOTHES = {"울 니트": 89000, "면 셔츠": 59000, "가죽 벨트": 45000, "경량 패딩": 159000}
HOUSEWARES = {"수납 바구니": 2000, "건전지 AA 4입": 1000, "욕실 슬리퍼": 3000, "밀폐용기 1L": 2000}


def supermarket(sale: Sale) -> Printed:
    roll = sale.roll
    store = f"{sale.brand}마트 {sale.branch}"
    items = sale.basket(GROCERIES, 7)
    paid = total(items)
    exempt = total([item for item in items if item.name.startswith("*")])
    tax = vat(paid - exempt)
    cash = sale.tendered(paid)
    ends = [0.62, 0.75, 1]
    roll.centre(store, scale=1.5, bold=True)
    roll.left(f"{sale.business} {sale.owner} {sale.phone}", sale.address)
    roll.feed(0.5)
    roll.left("영수증 미지참시 교환/환불 불가", f"교환/환불은 {sale.deadline(30)}까지", scale=0.9)
    roll.pair(f"[구매] {sale.moment}", sale.digits("POS:##-####"), 0.9)
    roll.rule()
    roll.cells(ends, "상 품 명", "단 가", "수량", "금 액")
    roll.rule()
    for number, item in enumerate(items, start=1):
        roll.left(f"{number:02} {item.name}")
        code = sale.digits("  880##########")
        roll.cells(ends, code, f"{item.price:,}", str(item.count), f"{item.amount:,}")
    roll.rule()
    roll.pair("(*)면세물품가액", f"{exempt:,}", indent=160)
    roll.pair("과세물품가액", f"{paid - exempt - tax:,}", indent=160)
    roll.pair("부   가   세", f"{tax:,}", indent=160)
    roll.tall("합    계", sale.money(paid))
    roll.pair("받은금액", sale.money(cash))
    roll.pair("거스름돈", sale.money(cash - paid))
    roll.rule()
    roll.pair(f"금회포인트 {paid // 1000}", f"누적포인트 {sale.rng.randint(500, 90000):,}")
    roll.barcode(sale.rng, sale.digits(f"{sale.day:%Y%m%d}##########"))
    return store, paid


def convenience(sale: Sale) -> Printed:
    roll = sale.roll
    store = f"{sale.brand}24 {sale.branch}"
    items = sale.basket(SNACKS, 5)
    offer = items[0].price // 200 * 100
    membership = (total(items) - offer) // 1000 * 100
    paid = total(items) - offer - membership
    ends = [0.7, 1]
    roll.centre("언제나 가까운 우리동네 편의점", scale=0.9)
    roll.pair(store, sale.phone, bold=True)
    roll.pair(sale.owner, sale.business.replace("-", ""))
    roll.left(sale.address)
    roll.pair(sale.moment, sale.digits("NO:#####"))
    roll.rule()
    roll.left("정부방침에 의해 교환/환불은 반드시 영수증을", scale=0.9)
    roll.left(f"지참하셔야 하며 30일({sale.deadline(30)})이내 가능", scale=0.9)
    roll.rule()
    for item in items:
        roll.cells(ends, item.name, str(item.count), f"{item.amount:,}")
    roll.cells(ends, "합계수량/금액", str(sum(item.count for item in items)), f"{total(items):,}")
    roll.pair("행사할인", f"-{offer:,}", indent=60)
    roll.pair("멤버십할인", f"-{membership:,}", indent=60)
    roll.rule()
    roll.pair("과세 매출", f"{paid - vat(paid):,}", indent=160)
    roll.pair("부 가 세", f"{vat(paid):,}", indent=160)
    roll.pair("결 제 금 액", sale.money(paid), 1.25, bold=True)
    roll.centre("******* 신 용 카 드 *******")
    sale.print_approval(paid)
    roll.barcode(sale.rng, sale.digits("#" * 16))
    return store, paid


def department(sale: Sale) -> Printed:
    roll = sale.roll
    store = f"{sale.brand}백화점 {sale.branch}"
    items = sale.basket(CLOTHES, 3)
    percent = sale.rng.choice([10, 20, 30])
    discount = total(items) * percent // 100
    paid = total(items) - discount
    roll.centre(store, scale=1.7, bold=True)
    roll.centre(sale.address, f"대표 {sale.owner}  사업자 {sale.business}", scale=0.9)
    roll.rule("=")
    for item in items:
        roll.left(sale.digits(f"{item.name} (M#####-##)"))
        roll.pair(f"{item.price:,} x {item.count}", f"{item.amount:,}", indent=120)
    roll.rule("=")
    roll.pair("판 매 합 계", sale.money(total(items)))
    roll.pair(f"에누리({percent}%)", f"-{discount:,}")
    roll.inverse("받을금액", sale.money(paid))
    roll.pair("(부가세 포함)", f"({vat(paid):,})", 0.9)
    roll.rule()
    sale.print_approval(paid)
    roll.rule()
    roll.pair("올해 누적 구매액", f"{paid + sale.rng.randint(100, 2000) * 1000:,}")
    roll.left(f"교환·환불 기한: {sale.deadline(7)}", f"고객상담실 {sale.phone}")
    roll.barcode(sale.rng, sale.digits("#### #### #### ####"))
    roll.centre(f"{sale.moment}  계산원:{sale.digits('####')}", scale=0.9)
    return store, paid


def household(sale: Sale) -> Printed:
    roll = sale.roll
    store = f"{sale.brand}생활 {sale.branch}"
    items = sale.basket(HOUSEWARES, 4)
    paid = total(items)
    ends = [0.65, 0.77, 1]
    roll.centre('"알뜰한 살림의 시작"', bold=True)
    roll.left(f"매장:{store}", f"전화:{sale.phone}", f"주소:{sale.address}")
    roll.left(f"대표:{sale.owner} / {sale.business}")
    roll.rule("=")
    roll.centre(f"교환/환불 14일({sale.deadline(14)})이내", "포장 훼손시 교환/환불 불가")
    roll.rule("=")
    roll.pair(sale.digits("[POS #######]"), sale.moment)
    roll.rule("=")
    for item in items:
        roll.cells(ends, item.name, f"{item.price:,}", str(item.count), f"{item.amount:,}")
        roll.left(sale.digits("[10#####]"), scale=0.9)
    roll.pair("과세합계", f"{paid - vat(paid):,}", indent=200)
    roll.pair("부가세", f"{vat(paid):,}", indent=200)
    roll.rule()
    roll.tall("판매합계", sale.money(paid))
    roll.rule()
    roll.pair("체크카드", f"{paid:,}")
    roll.left(sale.digits("9#####********## 승인번호 ########"))
    roll.barcode(sale.rng, sale.digits("#" * 18))
    return store, paid
