//! What a message's own words show, in English and Korean. It does no I/O, and calls no model.

pub(crate) mod period;
pub(crate) mod question;
pub(crate) mod statements;

use regex::Regex;

fn pattern(source: &str) -> Regex {
    // Unicode word boundaries are slow, and Korean has no use for them.
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("the patterns are constants")
}

/// The form that the patterns are written for.
fn normalized(text: &str) -> String {
    text.trim().to_lowercase().replace('’', "'")
}
