use damda_extract::{Schema, fill, look_up, verify};
use serde_json::json;

use crate::{locale, purchase, source};

const PIECES: &str = "Total|합|계|소계|Cash|Change|Qty|Item|Date|From|→|:|：|[|]|-|/|.|,|(|)|%|x|RM|$|€|원|년|월|일|오후|시|Mar|\
                      pm|0|1|04|12|2026|9.00|1,234|14:22|03/04/18|Ltd|é|İ|ß|½|①|٣|\u{301}|😀| | |  |  |\t|\n|\n|\n";

#[test]
fn no_text_causes_a_panic_and_a_value_always_has_its_evidence() {
    let mut schema = purchase();
    for name in [
        "invoiceNumber",
        "origin",
        "departureTime",
        "currency",
        "phone",
        "address",
        "paymentMethod",
        "dateTime",
        "tax",
    ] {
        schema["properties"][name] = json!({"type": "string"});
    }
    let line = json!({"name": {"type": "string"}, "qty": {"type": "integer"}, "amount": {"type": "number"}});
    schema["properties"]["items"] = json!({"type": "array", "items": {"properties": line}});
    let schema = Schema::new(schema).unwrap();
    let pieces: Vec<&str> = PIECES.split('|').collect();
    let mut random = fastrand::Rng::with_seed(17);
    let mut text = |most| {
        (0..random.usize(..most))
            .map(|_| random.choice(&pieces).copied().unwrap())
            .collect::<String>()
    };
    let mut found_values = 0;
    for _ in 0..3000 {
        let page = format!("{}\nTotal  $9.00\n{}", text(60), text(20));
        let sources = [source(&page)];
        let locale = locale("Asia/Seoul");
        let found = fill(&schema, &sources, &locale);
        for evidence in found.evidence.iter().filter(|evidence| evidence.found) {
            assert!(found.value.pointer(&evidence.path).is_some(), "{page}");
            let first_word = evidence.text.as_deref().unwrap().split(' ').next().unwrap();
            assert!(page.contains(first_word), "{page}");
            found_values += 1;
        }
        verify(&schema, &json!({"merchant": text(6)}), &sources, &locale);
        look_up(&text(6), &sources, 1, &locale);
    }
    assert!(found_values > 3000, "{found_values}");
}

#[test]
fn a_schema_that_doubles_at_each_level_is_cut_short() {
    let mut levels = json!({"40": {"type": "string"}});
    for level in 0..40 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        let properties: serde_json::Map<_, _> =
            (0..20).map(|index| (format!("p{index}"), next.clone())).collect();
        levels[level.to_string()] = json!({"properties": properties, "required": ["p0"]});
    }
    let schema = Schema::new(json!({"$ref": "#/$defs/0", "$defs": levels})).unwrap();
    let found = fill(&schema, &[source("Total  $9.00")], &locale("UTC"));
    assert!(found.missing[0].reason.contains("too large or too deep"), "{:?}", found.missing[0]);
}
