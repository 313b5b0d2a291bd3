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
    /// Whether its label is specific enough to show that the document is of the expected kind.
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

/// Returns the value that the outcomes agree on. Two different values make it unclear.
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

/// Tries each strategy in turn until one finds something. An unclear result also ends the search,
/// so that a weaker strategy cannot overrule it.
pub(super) fn first_of(strategies: &[&dyn Fn() -> Outcome]) -> Outcome {
    let mut outcomes = strategies.iter().map(|strategy| strategy());
    outcomes.find(|outcome| !matches!(outcome, Err(Miss::Absent))).unwrap_or(Err(Miss::Absent))
}
