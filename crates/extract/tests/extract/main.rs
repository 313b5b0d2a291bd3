//! Documents as text in, values out.
#![allow(clippy::unwrap_used)]

mod bills;
mod evidence;
mod forms;
mod properties;
mod questions;

use damda_core::PageText;
use damda_extract::{Extraction, Locale, Schema, Source, fill};
use serde_json::{Value, json};

fn source(text: &str) -> Source {
    Source { file: Some("file".into()), pages: vec![PageText::from_plain(text)] }
}

fn locale(timezone: &str) -> Locale {
    Locale { timezone: Some(timezone.into()), today: jiff::civil::date(2026, 12, 30) }
}

fn extract_in(timezone: &str, schema: &Value, text: &str) -> Extraction {
    fill(&Schema::new(schema.clone()).unwrap(), &[source(text)], &locale(timezone))
}

fn extract(schema: &Value, text: &str) -> Extraction {
    extract_in("UTC", schema, text)
}

/// Other names than those of the example, which no code may depend on.
fn purchase() -> Value {
    json!({
        "type": "object",
        "properties": {
            "merchant": {"type": "string"},
            "bought_on": {"type": "string", "format": "date"},
            "amount_paid": {"type": "number", "minimum": 0},
        },
        "required": ["merchant", "bought_on", "amount_paid"],
    })
}
