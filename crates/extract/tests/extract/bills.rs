use serde_json::{Value, json};

use crate::{extract, extract_in, locale, purchase, source};

fn total_of(text: &str) -> Value {
    extract(&purchase(), text).value["amount_paid"].clone()
}

#[test]
fn the_total_is_not_the_subtotal_the_cash_or_the_change() {
    let cases = [
        ("Subtotal  20.00\nTax  1.60\nTOTAL  $21.60\nCash  50.00\nChange  28.40", json!(21.6)),
        ("Total  9.02\nRounding  -0.02\nTotal  9.00\nCash  10.00\nChange  1.00", json!(9)),
        ("Total  20.00\nTip  3.00\nTotal  23.00\nVISA  23.00", json!(23)),
        ("Amount  20.00\nTip  3.00\nTotal  23.00", json!(23)),
        (
            "SUBTOTAL  46.04\nTAX 1  7.000 %  0.26\nTOTAL  46.30\nDEBIT TEND  46.30\nCHANGE DUE  0.00",
            json!(46.3),
        ),
        (
            "TAX  0.50\n**** BALANCE  12.50\nVISA  12.50\nCHANGE  0.00\nTOTAL SAVINGS  3.20",
            json!(12.5),
        ),
        ("Total items: 3\nTotal  12.00\nTotal includes GST of  1.09\nEFTPOS  12.00", json!(12)),
        ("Total  10.60\nCash  10.60\nGST Summary  Amount  Tax\nTotal  10.00  0.60", json!(10.6)),
        ("3 BALANCE DUE  £7.45\nCASH  £10.00\nCHANGE  £2.55", json!(7.45)),
        ("Summe EUR  1.234,56\nBar  1.250,00\nRückgeld  15,44", json!(1234.56)),
        ("Total HT  100,00 €\nTVA 20%  20,00 €\nTotal TTC  120,00 €", json!(120)),
        (
            "Sub Total  60.000\nPB1  6.000\nGrand Total  66.000\nTunai  100.000\nKembali  34.000",
            json!(66000),
        ),
        (
            "합  계  15,000\n할인  -1,000\n결제금액  14,000원\n받은금액  20,000\n거스름돈  6,000",
            json!(14000),
        ),
        (
            "과세물품가액  11,364\n부 가 세  1,136\n합    계  12,500원\n적립포인트  125",
            json!(12500),
        ),
        ("小計  ¥1,000\n消費税  ¥100\n合計  ¥1,100\nお預り  ¥2,000\nお釣り  ¥900", json!(1100)),
        ("小计  38.00\n优惠  3.00\n实付  35.00元", json!(35)),
        ("Invoice\nTotal  $1,000.00\nDeposit paid  -$300.00\nBalance due  $700.00", json!(1000)),
        ("Receipt\nTOTAL\n$8.50\nCash\n$10.00", json!(8.5)),
        ("The total was 23.40 dollars.", json!(23.4)),
    ];
    for (text, total) in cases {
        assert_eq!(total_of(text), total, "{text}");
    }
}

#[test]
fn a_total_that_is_in_doubt_is_not_given() {
    let cases = [
        "Receipt\nTotal  $12.00\nReceipt\nTotal  $31.00",
        "Total  $19.00\nCash  20.00\nChange  11.00",
        "Receipt\nSubtotal  45.00\nTax  3.60\nTotal  8.60",
        "Receipt\nSubtotal  45.00\nTax  3.60\nCash  50.00",
        "Receipt\nRefund\nTotal  -$12.00\nVisa  -$12.00",
    ];
    for text in cases {
        assert_eq!(total_of(text), Value::Null, "{text}");
    }
}

#[test]
fn a_page_of_another_kind_yields_no_value() {
    let pages = [
        "",
        "Harbour Library\nDate: 4 March 2026\nDear reader,\nyour book has arrived.",
        "Blue Bistro\nMenu\nSoup  $6.50\nSteak  $21.00",
        "Spring League\n4 March 2026\nRovers  21\nUnited  24\nTotal  45",
        "Nutrition Facts\nTotal fat  8.50 g\nTotal sugars  12.00 g",
        "Acme Ltd\nPayslip\nDate: 4 March 2026\nTax  $300.00\nTotal  $2,400.00",
    ];
    for text in pages {
        let found = extract(&purchase(), text);
        assert_eq!((&found.value, found.missing.len()), (&json!({}), 3), "{text}");
    }
}

#[test]
fn the_issuer_is_neither_the_title_nor_the_customer() {
    let cases = [
        ("TAX INVOICE\nGreen Grocer\n12 Mill Road", "Green Grocer"),
        ("Welcome to Maple Hardware\nTel: 555 0100", "Maple Hardware"),
        (
            "thank you\nSUNRISE (M) SDN BHD (123456-X)\nLot 3, Jalan Satu\nOTHER SDN BHD",
            "SUNRISE (M) SDN BHD",
        ),
        ("INVOICE\nBill to:\nBuyer Ltd\n\n\nFrom: Seller & Sons", "Seller & Sons"),
        ("[영수증]\n상호: 한빛마트  대표: 김가상", "한빛마트"),
        ("[매장명] 솔방울 밥상", "솔방울 밥상"),
    ];
    for (heading, name) in cases {
        let found = extract(&purchase(), &format!("{heading}\nTotal  $9.00\nCash  $9.00"));
        assert_eq!(found.value["merchant"], name, "{heading}");
    }
}

#[test]
fn an_ambiguous_date_follows_the_page_and_then_the_time_zone() {
    let read = |timezone: &str, more: &str| {
        let text = format!("Shop\nDate: 03/04/2018 {more}\nTotal  9.00\nCash  9.00");
        let found = extract_in(timezone, &purchase(), &text);
        (found.value["bought_on"].clone(), found.notes.concat(), found.missing)
    };
    let cases = [
        ("Asia/Kuala_Lumpur", "", "2018-04-03", "time zone Asia/Kuala_Lumpur"),
        ("America/Chicago", "", "2018-03-04", "time zone"),
        ("America/Sao_Paulo", "", "2018-04-03", "time zone"),
        ("America/Chicago", "\nReturn by 25/04/2018", "2018-04-03", "other dates"),
        ("America/Chicago", "\nVAT No 123", "2018-04-03", "where the page comes from"),
        ("Europe/London", "\nAustin, TX 78701", "2018-03-04", "where the page comes from"),
        ("Europe/London", "Sun", "2018-03-04", "weekday"),
    ];
    for (timezone, more, day, reason) in cases {
        let (value, note, _) = read(timezone, more);
        assert_eq!(value, day, "{timezone} {more}");
        assert!(note.contains("03/04/2018 was read as") && note.contains(reason), "{note}");
    }
    let (value, _, missing) = read("UTC", "");
    assert!(value.is_null() && missing[0].reason.contains("timezone"), "{missing:?}");
}

#[test]
fn the_day_of_the_sale_is_no_deadline() {
    let korean = "한빛마트\n교환/환불은 2026-04-03까지\n[판매] 26/03/04 14:22\n합계  12,500원";
    assert_eq!(extract(&purchase(), korean).value["bought_on"], "2026-03-04");
    let english = "Shop\nCoupon valid until 30 APR 18\n04 MAR 18\nTotal  $9.00";
    assert_eq!(extract(&purchase(), english).value["bought_on"], "2018-03-04");
    let only_deadline = "Shop\nDue date: 30 APR 18\nTotal  $9.00";
    assert_eq!(extract(&purchase(), only_deadline).value["bought_on"], Value::Null);
}

#[test]
fn what_is_not_found_is_null_absent_or_missing_as_the_schema_allows() {
    let schema = json!({
        "type": "object",
        "properties": {
            "total": {"type": "number"},
            "tip": {"anyOf": [{"type": "number"}, {"type": "null"}]},
            "cashier": {"type": "string"},
            "card": {"$ref": "#/$defs/card"},
            "date": {"type": "string", "format": "date"},
        },
        "required": ["total", "tip", "date"],
        "$defs": {"card": {"type": "object", "properties": {"brand": {"type": "string"}}, "required": ["brand"]}},
    });
    let found = extract(&schema, "Shop\nTotal  $9.00");
    assert_eq!(found.value, json!({"total": 9, "tip": null}));
    assert_eq!(found.missing.iter().map(|missing| &missing.path).collect::<Vec<_>>(), ["/date"]);
    assert_eq!(found.notes, ["no value for tip, cashier, card/brand (it is not in the text)"]);
}

#[test]
fn files_that_disagree_give_no_value_unless_a_list_is_wanted() {
    let sources =
        ["Alpha Cafe\n2026-03-04\nTotal  $9.00", "Beta Cafe\n2026-03-04\nTotal  $5.00"].map(source);
    let fill = |schema| {
        damda_extract::fill(&damda_extract::Schema::new(schema).unwrap(), &sources, &locale("UTC"))
    };
    assert_eq!(fill(purchase()).value, json!({"bought_on": "2026-03-04"}));
    let list = fill(json!({"type": "array", "items": purchase()})).value;
    assert_eq!((&list[0]["merchant"], &list[1]["amount_paid"]), (&json!("Alpha Cafe"), &json!(5)));
}
