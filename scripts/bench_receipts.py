"""Accuracy by field of `ask --schema examples/receipt.json`, on receipts that it draws.

Usage: bench_receipts.py [CONFIG.toml]; without one, the embedded model answers.
Needs pillow, and the DejaVu and Nanum fonts. A run that gives no value is wrong in every field.
"""

import datetime
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchlib import ROOT, damda

RECEIPTS = 20


@dataclass
class Language:
    font: str
    stores: str
    goods: str
    dates: list[str]
    # Subtotal, tax, total and cash.
    labels: list[str]
    # Prices are whole multiples of this.
    unit: float
    money: str


LANGUAGES = {
    "English": Language(
        "DejaVuSansMono.ttf",
        "Harbour Bakery,Green Grocer,Maple Hardware,Sunrise Cafe,City Books,Blue Pharmacy",
        "Bread,Coffee,Batteries,Notebook,Soap,Apples,Tea,Candles",
        ["%Y-%m-%d", "%m/%d/%Y", "%d %b %Y"],
        ["Subtotal", "Tax", "TOTAL", "Cash"],
        0.01,
        "${:,.2f}",
    ),
    "Korean": Language(
        "NanumGothic.ttf",
        "항구 빵집,푸른 마트,단풍 철물,해돋이 카페,도시 서점,하늘 약국",
        "식빵,커피,건전지,공책,비누,사과,녹차,양초",
        ["%Y-%m-%d", "%Y.%m.%d", "%Y년 %m월 %d일"],
        ["소계", "부가세", "합계", "받은 금액"],
        10,
        "{:,.0f}원",
    ),
}


def draw(language: Language, path: Path) -> dict[str, object]:
    """Gives the right value."""
    store = random.choice(language.stores.split(","))
    day = datetime.date(2024, 1, 1) + datetime.timedelta(random.randrange(900))
    goods = random.sample(language.goods.split(","), random.randint(2, 5))
    prices = [10 * random.randint(10, 200) for _ in goods]
    total = sum(prices) * 11 // 10
    sums = [sum(prices), total - sum(prices), total, (total // 1000 + 1) * 1000]
    font = ImageFont.truetype(language.font, 30)
    paper = Image.new("RGBA", (560, 300 + 50 * (len(goods) + 4)), "#fbfaf5")
    pen = ImageDraw.Draw(paper)
    pen.text((280, 50), store, "#222", font.font_variant(size=42), "ma")
    pen.text((280, 120), day.strftime(random.choice(language.dates)), "#222", font, "ma")
    for row, (label, amount) in enumerate(zip(goods + language.labels, prices + sums, strict=True)):
        top = 200 + 50 * row + 30 * (row >= len(goods))
        pen.text((40, top), label, "#222", font)
        pen.text((520, top), language.money.format(amount * language.unit), "#222", font, "ra")
    tilted = paper.rotate(random.uniform(-3, 3), Image.Resampling.BICUBIC, expand=True)
    table = Image.new("RGB", (tilted.width + 100, tilted.height + 100), "#7b6650")
    table.paste(tilted, (50, 50), tilted)
    table.filter(ImageFilter.GaussianBlur(0.7)).save(path, quality=80)
    amount_paid = round(total * language.unit, 2)
    return {"storeName": store, "date": day.isoformat(), "totalAmount": amount_paid}


def plain(value: object) -> object:
    return "".join(filter(str.isalnum, value.casefold())) if isinstance(value, str) else value


def measure(language: Language, photo: Path, options: list[str]) -> Counter[str]:
    counts = Counter(dict.fromkeys(["valid", "storeName", "date", "totalAmount"], 0))
    for _ in range(RECEIPTS):
        right = draw(language, photo)
        try:
            run = damda(*options, "ask", "-a", photo, "--schema", ROOT / "examples/receipt.json")
        except subprocess.CalledProcessError as failure:
            print(failure.stderr.splitlines()[-1], file=sys.stderr)
            continue
        value = json.loads(run.out)
        print(f"{right} was read as {value}", file=sys.stderr)
        counts.update(["valid", *(key for key in right if plain(value[key]) == plain(right[key]))])
    return counts


if __name__ == "__main__":
    random.seed(1)
    config = ["--config", sys.argv[1]] if sys.argv[1:] else []
    with tempfile.TemporaryDirectory() as folder:
        for name, each in LANGUAGES.items():
            found = measure(each, Path(folder, "photo.jpg"), config)
            print(f"{name}, of {RECEIPTS}: " + ", ".join(f"{k} {n}" for k, n in found.items()))
