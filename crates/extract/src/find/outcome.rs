//! The outcome of looking for a value, and how several outcomes are combined.

use serde_json::Value;

use crate::document::Span;

pub(crate) type Outcome = Result<Found, Miss>;

/// A value, and where it is printed.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    pub(crate) value: Value,
    pub(crate) span: Span,
    pub(crate) label: Option<Span>,
    /// Whether its label names it as only the expected kind of paper would.
    pub(crate) is_specific: bool,
    /// A choice that was made in reading it.
    pub(crate) note: Option<String>,
}

/// Why there is no value.
#[derive(Debug, Clone)]
pub(crate) enum Miss {
    Absent,
    Unclear(String),
}

impl Found {
    pub(super) fn new(value: Value, span: Span) -> Self {
        Self { value, span, label: None, is_specific: false, note: None }
    }
}

impl Miss {
    pub(super) fn illegible(text: &str) -> Self {
        Self::Unclear(format!("the print is unclear, and may say \"{text}\""))
    }
}

/// The one value that all of these give.
pub(crate) fn agreed(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let mut agreed = Err(Miss::Absent);
    for outcome in outcomes {
        match (&agreed, outcome) {
            (Ok(Found { value, .. }), Ok(other)) if *value != other.value => {
                return Err(Miss::Unclear(format!("it may be {value} or {}", other.value)));
            }
            (Ok(_), _) | (_, Err(Miss::Absent)) => {}
            (Err(_), outcome) => agreed = outcome,
        }
    }
    agreed
}

/// A way that finds something unclear is not overruled by a weaker one.
pub(super) fn first_of(ways: &[&dyn Fn() -> Outcome]) -> Outcome {
    let mut outcomes = ways.iter().map(|way| way());
    outcomes.find(|outcome| !matches!(outcome, Err(Miss::Absent))).unwrap_or(Err(Miss::Absent))
}
