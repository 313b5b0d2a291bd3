use damda_extract::{Schema, unfounded_figures, verify};
use serde_json::{Value, json};

use crate::{locale, purchase, source};

const RECEIPT: &str =
    "HANBIT  MART\nNo. 000123456\n04 MAR 18 14:22\nMilk  RM 9.00\nTotal  RM9.00\nCash  1,000.00";

fn unfounded(schema: Value, value: Value) -> Vec<String> {
    let verified =
        verify(&Schema::new(schema).unwrap(), &value, &[source(RECEIPT)], &locale("UTC"));
    verified.unfounded.into_iter().map(|(path, _)| path).collect()
}

#[test]
fn a_models_values_are_found_however_they_are_printed() {
    let value = json!({"merchant": "Hanbit Mart", "bought_on": "2018-03-04", "amount_paid": 9.0});
    let schema = Schema::new(purchase()).unwrap();
    let evidence = verify(&schema, &value, &[source(RECEIPT)], &locale("UTC")).evidence;
    let texts: Vec<_> =
        evidence.iter().map(|one| (one.path.as_str(), one.text.as_deref().unwrap())).collect();
    assert_eq!(
        texts,
        [("/merchant", "HANBIT"), ("/bought_on", "04 MAR 18 14:22"), ("/amount_paid", "RM9.00")]
    );
    let others =
        json!({"a": [1000, "9.00", "MYR", "14:22", "000123456", "milk", "2018-03-04T14:22:00Z"]});
    assert_eq!(unfounded(json!({}), others), [""; 0]);
}

#[test]
fn what_is_not_in_the_source_is_named() {
    let value =
        json!({"n": 900, "d": "2018-04-03", "s": "Hanbit Market", "part": "123456", "a/b": "art"});
    assert_eq!(unfounded(json!({}), value), ["/n", "/d", "/s", "/part", "/a~1b"]);
}

#[test]
fn a_choice_a_flag_and_a_sentence_are_no_facts_to_be_named() {
    let schema = json!({"properties": {"kind": {"enum": ["groceries"]}}});
    let summary = "Somebody bought a little milk in the afternoon, and paid in cash.";
    assert_eq!(
        unfounded(
            schema,
            json!({"kind": "groceries", "paid": true, "tip": null, "summary": summary})
        ),
        [""; 0]
    );
}

#[test]
fn an_answers_figures_must_be_in_the_text() {
    let figures = |answer| unfounded_figures(answer, RECEIPT, &locale("UTC"));
    assert_eq!(figures("2 things for $9.00 on March 4, 2018, paid with 1000."), [""; 0]);
    assert_eq!(figures("It was $19.00, on 2019-03-04."), ["$19.00", "2019-03-04"]);
}
