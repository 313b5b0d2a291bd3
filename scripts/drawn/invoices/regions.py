"""How each country writes an invoice's names, dates and sums."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    currency: str
    symbol: str
    tax_name: str
    tax_percent: float
    spellings: list[str]
    companies: list[str]
    # Also tells a reader whether the day or the month comes first.
    address: list[str]
    # Usual prices, in the currency's smallest unit.
    goods: dict[str, int]
    decimals: int = 2
    thousands_mark: str = ","
    decimal_mark: str = "."


GOODS = {
    "Website maintenance": 8500,
    "A4 copy paper, 5 reams": 2450,
    "Network cable Cat6 10 m": 1190,
    "On-site installation": 12000,
    "Office chair, model 220": 18900,
    "Logo design": 45000,
    "Toner cartridge, black": 6475,
    "Staff training course": 32000,
}
US = Region(
    currency="USD",
    symbol="${}",
    tax_name="Sales tax",
    tax_percent=7.25,
    spellings=["%m/%d/%Y", "%B %d, %Y"],
    companies=["Moonhare Supply Inc.", "Fablewick Systems LLC", "Tin Otter Services Corp."],
    address=["4## Fiction Avenue", "Exampleton, OH 400##, USA"],
    goods=GOODS,
)
CANADA = Region(
    currency="CAD",
    symbol="${}",
    tax_name="HST",
    tax_percent=13,
    spellings=["%Y-%m-%d", "%b %d, %Y"],
    companies=["Paper Moose Studio Inc.", "Maple Mockup Ltd.", "Sample Loon Digital Inc."],
    address=["2## Specimen Road", "Testbury ON K0Z #Z#, Canada"],
    goods=GOODS,
)
UK = Region(
    currency="GBP",
    symbol="£{}",
    tax_name="VAT",
    tax_percent=20,
    spellings=["%d/%m/%Y", "%d %B %Y"],
    companies=["Puddlewick & Sons Ltd", "Mockbridge Office Ltd", "Quill & Gnome LLP"],
    address=["1# Fable Street", "Sampleford ZZ# #ZZ, UK"],
    goods=GOODS,
)
AUSTRALIA = Region(
    currency="AUD",
    symbol="${}",
    tax_name="GST",
    tax_percent=10,
    spellings=["%d/%m/%Y", "%d %b %Y"],
    companies=["Bunyip Trading Pty Ltd", "Drop Bear Media Pty Ltd", "Mock Wattle Pty Ltd"],
    address=["8# Placeholder Parade", "Nowhere Bay NSW 29##, Australia"],
    goods=GOODS,
)
GERMANY = Region(
    currency="EUR",
    symbol="{} €",
    tax_name="MwSt.",
    tax_percent=19,
    spellings=["%d.%m.%Y"],
    companies=["Mustermann Bürotechnik GmbH", "Beispiel & Söhne KG", "Fabelhase Handel AG"],
    address=["Musterstraße 1#", "00### Musterstadt"],
    goods={
        "Wartung Drucker": 8900,
        "Bürostuhl Modell 40": 21900,
        "Kopierpapier A4": 590,
        "Montage vor Ort": 6500,
        "Aktenschrank": 34900,
    },
    thousands_mark=".",
    decimal_mark=",",
)
FRANCE = Region(
    currency="EUR",
    symbol="{} €",
    tax_name="TVA",
    tax_percent=20,
    spellings=["%d/%m/%Y"],
    companies=["Atelier Exemple SARL", "Imprimerie Chimère SAS", "Société Fictive SA"],
    address=["2# rue Imaginaire", "00### Villefictive, France"],
    goods={
        "Création graphique": 38000,
        "Affiches A2, lot de 50": 9500,
        "Cartes de visite": 4500,
        "Reliure": 1250,
        "Relecture": 6000,
    },
    thousands_mark=" ",
    decimal_mark=",",
)
KOREA = Region(
    currency="KRW",
    symbol="{}원",
    tax_name="부가세",
    tax_percent=10,
    spellings=["%Y년 %m월 %d일", "%Y.%m.%d"],
    companies=["(주)달토끼상사", "구름섬디자인(주)", "주식회사 예시테크"],
    address=["서울특별시 가상구 견본로 1#"],
    goods={
        "홈페이지 유지보수": 300000,
        "복사용지 A4": 24000,
        "사무용 의자": 185000,
        "현수막 제작": 55000,
        "토너 카트리지": 78000,
    },
    decimals=0,
)
