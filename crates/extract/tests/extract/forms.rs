use serde_json::{Value, json};

use crate::extract;

/// Each field as its name, its type or format, and its description.
fn schema(title: &str, fields: &[(&str, &str, &str)]) -> Value {
    let mut schema = json!({"title": title, "type": "object", "properties": {}});
    for &(name, kind, description) in fields {
        schema["properties"][name] = match kind {
            "date" => json!({"type": "string", "format": "date", "description": description}),
            kind => json!({"type": kind, "description": description}),
        };
    }
    schema
}

fn lines() -> Value {
    json!({"type": "array", "items": {"type": "object", "properties": {
        "description": {"type": "string"},
        "quantity": {"type": "number"},
        "unit_price": {"type": "number"},
        "amount": {"type": "number"},
    }}})
}

const INVOICE: &str = "\
Northwind Paper Ltd                          INVOICE
4 Mill Lane, Leeds LS1 4AB                   Invoice No:   NP-2026/0042
Tel: 0113 496 0000                           Invoice date: 4 March 2026
                                             Due date:     3 April 2026
Bill to                                      PO number:    77310
Harbour School
9 Quay Street

Description              Qty    Unit price      Amount
A4 paper, 500 sheets      10         £4.50      £45.00
Delivery                   1         £5.00       £5.00
                                  Subtotal      £50.00
                                  VAT 20%       £10.00
                                  Total         £60.00
                                  Deposit paid  £20.00
                                  Balance due   £40.00
Payment is due within 30 days of the invoice date.";

#[test]
fn an_invoice_is_read_by_the_schemas_own_words() {
    let mut schema = schema(
        "Invoice",
        &[
            ("supplier", "string", ""),
            ("supplierAddress", "string", ""),
            ("supplierPhone", "string", ""),
            ("customer_name", "string", "Who is billed"),
            ("number", "string", "The invoice's number"),
            ("purchaseOrder", "string", "The buyer's PO number, if any"),
            ("issued", "date", ""),
            ("f7", "date", "When payment is due"),
            ("currency", "string", "ISO 4217"),
            ("netAmount", "number", "The amount before tax"),
            ("vat", "number", ""),
            ("taxRate", "number", ""),
            ("total", "number", ""),
            ("amountDue", "number", ""),
            ("iban", "string", ""),
        ],
    );
    schema["properties"]["lines"] = lines();
    let expected = json!({
        "supplier": "Northwind Paper Ltd",
        "supplierAddress": "4 Mill Lane, Leeds LS1 4AB",
        "supplierPhone": "0113 496 0000",
        "customer_name": "Harbour School",
        "number": "NP-2026/0042",
        "purchaseOrder": "77310",
        "issued": "2026-03-04",
        "f7": "2026-04-03",
        "currency": "GBP",
        "netAmount": 50,
        "vat": 10,
        "taxRate": 20,
        "total": 60,
        "amountDue": 40,
        "lines": [
            {"description": "A4 paper, 500 sheets", "quantity": 10, "unit_price": 4.5, "amount": 45},
            {"description": "Delivery", "quantity": 1, "unit_price": 5, "amount": 5},
        ],
    });
    assert_eq!(extract(&schema, INVOICE).value, expected);
}

#[test]
fn a_list_that_does_not_add_up_is_not_given() {
    let schema = json!({"type": "object", "properties": {"items": lines()}, "required": ["items"]});
    let found = extract(&schema, &INVOICE.replace("£45.00", "£46.00"));
    assert_eq!(found.value, json!({}));
    assert!(found.missing[0].reason.contains("add up"), "{:?}", found.missing);
}

#[test]
fn an_item_may_take_two_rows() {
    let schema = json!({"type": "object", "properties": {"items": lines()}});
    let text = "상품명  단가  수량  금액\n01 화장지 30롤\n8802337828056  19,300  3  57,900\n\
                02 국산 콩두부\n8802641204374  3,080  1  3,080\n부가세  5,544\n합계  60,980원";
    let items = json!([
        {"description": "화장지 30롤", "quantity": 3, "unit_price": 19300, "amount": 57900},
        {"description": "국산 콩두부", "quantity": 1, "unit_price": 3080, "amount": 3080},
    ]);
    assert_eq!(extract(&schema, text).value["items"], items);
}

#[test]
fn a_label_may_stand_before_beside_or_over_its_value() {
    let mut schema = schema(
        "Ticket",
        &[
            ("passenger", "string", ""),
            ("origin", "string", "The departure station"),
            ("destination", "string", ""),
            ("travelDate", "date", ""),
            ("departureTime", "string", "HH:MM"),
            ("seat", "string", ""),
            ("bookingReference", "string", ""),
            ("price", "number", ""),
        ],
    );
    schema["properties"]["class"] = json!({"enum": ["first", "standard"]});
    let pages = [
        "Passenger: A Sample\nFrom: Leeds  To: York\nDate: 4 Mar 2026  Departs: 2:05 pm\n\
         Coach C Seat 12A\nBooking ref: QXZPLM\nStandard class\nFare: £18.00\nIssued: 1 Feb 2026",
        "\
NAME          FROM          TO
A Sample      Leeds         York
DATE          DEPARTURE     SEAT     CLASS
04MAR26       14:05         12A      Standard
PNR           PRICE         ISSUED
QXZPLM        £18.00        01FEB26",
        "\
Passenger name    A Sample
Leeds → York
Date of travel    Wednesday 4 March 2026
Departure time    14:05
Seat number       12A
Confirmation code  QXZPLM
Class             Standard
Total paid        £18.00",
    ];
    let expected = json!({
        "passenger": "A Sample", "origin": "Leeds", "destination": "York", "travelDate": "2026-03-04",
        "departureTime": "14:05", "seat": "12A", "bookingReference": "QXZPLM", "price": 18, "class": "standard",
    });
    for page in pages {
        assert_eq!(extract(&schema, page).value, expected, "{page}");
    }
}

#[test]
fn words_that_the_lexicon_lacks_match_themselves() {
    let schema = schema(
        "",
        &[("meterReading", "number", ""), ("x", "string", "병실"), ("wardName", "string", "")],
    );
    let found = extract(&schema, "Previous meter reading: 100\nMeter reading: 4,310\n병실: 동관 3");
    assert_eq!(found.value, json!({"meterReading": 4310, "x": "동관 3"}));
}

#[test]
fn a_value_that_the_schema_forbids_is_not_bent_to_fit() {
    let schema = json!({"type": "object", "properties": {
        "invoiceNumber": {"type": "string", "pattern": "^[0-9]+$"},
        "total": {"type": "integer", "maximum": 50},
    }});
    let found = extract(&schema, INVOICE);
    assert_eq!(found.value, json!({}));
    assert!(
        found.notes[0].contains("\"NP-2026/0042\", which the schema does not allow"),
        "{:?}",
        found.notes
    );
}

#[test]
fn a_copys_date_a_prepayment_and_an_unusual_subtotal_mislead_nothing() {
    let text = "\
Fable Tools LLC
INV DATE.... 03/15/2023
QTY   DESCRIPTION      PRICE     EXTENSION
3     Hammer           20.00         60.00
2     Saw              15.00         30.00
      GOODS VALUE                   $90.00
      INVOICE TOTAL                 $90.00
      LESS PREPAYMENT              -$40.00
      PLEASE PAY                    $50.00
PRINTED 03/17/2023";
    let fields = [("issueDate", "date", ""), ("total", "number", ""), ("balanceDue", "number", "")];
    let mut schema = schema("Invoice", &fields);
    schema["properties"]["items"] = lines();
    let value = extract(&schema, text).value;
    let figures = json!([value["issueDate"], value["total"], value["balanceDue"]]);
    assert_eq!(figures, json!(["2023-03-15", 90, 50]));
    assert_eq!(value["items"][1]["description"], "Saw");
}

#[test]
fn a_choice_is_not_made_for_a_word_of_like_meaning() {
    let paid_by = |options: Value| {
        let schema = json!({"properties": {"paymentMethod": {"enum": options}}});
        extract(&schema, "Tax  1.00\nTotal  9.00\nMASTERCARD  9.00").value["paymentMethod"].clone()
    };
    assert_eq!(paid_by(json!(["cash", "card"])), "card");
    assert_eq!(paid_by(json!(["cash", "visa"])), Value::Null);
}

#[test]
fn a_sum_that_the_bill_goes_on_from_is_not_its_total() {
    let schema = schema("Receipt", &[("total", "number", "")]);
    for rest in ["??  4,182원\n??  46,000원", "할인  2,000원"] {
        let found = extract(&schema, &format!("영수증\n금액  41,818원\n{rest}")).value;
        assert_eq!(found, json!({}), "{rest}");
    }
}
