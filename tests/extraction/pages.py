"""Draws the pages that the tests read."""

from PIL import Image, ImageDraw, ImageFont

from program import ROOT, missing

SCHEMA = ROOT / "examples/receipt.json"
WIDTH, ROW_HEIGHT = 640, 46

# A row is one text, or a label and its value.
ENGLISH = [
    "Harbour Hardware Ltd",
    "12 Quay Street, Hull",
    "Date: 04 MAR 18 14:05",
    ("Wood screws", "4.20"),
    ("Paint brush", "5.80"),
    ("Subtotal", "10.00"),
    ("VAT 20%", "2.00"),
    ("TOTAL", "£12.00"),
    ("Cash", "20.00"),
    ("Change", "8.00"),
]
ENGLISH_VALUE = {"storeName": "Harbour Hardware Ltd", "date": "2018-03-04", "totalAmount": 12}

KOREAN = [
    "한빛마트",
    "서울시 마포구 성산로 12",
    "2026년 3월 4일 14:05",
    ("우유", "2,500"),
    ("사과", "10,000"),
    ("합계", "12,500원"),
    ("받은 금액", "20,000원"),
    ("거스름돈", "7,500원"),
]
KOREAN_VALUE = {"storeName": "한빛마트", "date": "2026-03-04", "totalAmount": 12500}

LETTER = [
    "Riverside Walking Club",
    "4 March 2026",
    "Dear members,",
    "We walked a total of 42.50 miles",
    "last month, and hope for more.",
    "See you all on Sunday.",
]


def draw(rows):
    try:
        font = ImageFont.truetype("NotoSansCJK-Regular.ttc", 28)
    except OSError:
        missing("the font Noto Sans CJK")
    page = Image.new("RGB", (WIDTH, ROW_HEIGHT * (len(rows) + 2)), "white")
    pen = ImageDraw.Draw(page)
    for number, row in enumerate(rows, start=1):
        left, right = (row, "") if isinstance(row, str) else row
        pen.text((40, number * ROW_HEIGHT), left, "black", font)
        pen.text((WIDTH - 40, number * ROW_HEIGHT), right, "black", font, anchor="ra")
    return page


def save(damda, name, *pages, angle=0):
    """A picture, or a scan of several pages, in the format that the name's extension says."""
    first, *rest = (
        draw(rows).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="gray")
        for rows in pages
    )
    path = damda.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, **({"save_all": True, "append_images": rest} if rest else {}))
    return path
