//! Finds a value by the label before, beside or over it.

use super::matching::{self, SPECIFIC};
use super::pairs::Pair;
use super::read::read;
use super::{Found, Miss, Outcome, Parsed, agreed};
use crate::document::{Document, Span};
use crate::field::{Field, Kind};
use crate::label::Term;
use crate::text::is_cjk;

pub(super) fn labelled(parsed: &Parsed, field: &Field) -> Outcome {
    let mut best = 0;
    let mut outcomes = Vec::new();
    for pair in &parsed.pairs {
        let score = matching::score(field, &pair.label).filter(|&score| score >= best);
        let Some(score) = score else { continue };
        let outcome = value_of(parsed, field, pair);
        if matches!(outcome, Err(Miss::Absent)) {
            continue;
        }
        if score > best {
            outcomes.clear();
            best = score;
        }
        let label = Some(pair.span.clone());
        outcomes.push(outcome.map(|found| Found {
            label,
            is_specific: score >= SPECIFIC,
            ..found
        }));
    }
    agreed(outcomes)
}

fn value_of(parsed: &Parsed, field: &Field, pair: &Pair) -> Outcome {
    let document = &parsed.document;
    if let Some(inline) = &pair.inline {
        let is_sure = pair.has_colon
            || field.kind != Kind::Text
            || is_plainly_a_value(document, pair, inline);
        return if is_sure { read(parsed, field, inline) } else { Err(Miss::Absent) };
    }
    let label = pair.span.cell;
    if parsed.is_column_heading(label) {
        return Err(Miss::Absent);
    }
    let value_in = |cell: usize| {
        let outcome = read(parsed, field, &parsed.before_first_label(cell)?);
        (!matches!(outcome, Err(Miss::Absent))).then_some((cell, outcome))
    };
    let mut beside = document.right_of(label);
    if field.kind == Kind::Money {
        // A rate or a currency may have a column of its own.
        beside = std::iter::successors(beside, |&cell| document.right_of(cell))
            .take_while(|&cell| !parsed.is_label(cell))
            .find(|&cell| value_in(cell).is_some());
    }
    let under = document.below(label).filter(|&cell| !has_label_beside(parsed, cell));
    match (beside.and_then(value_in), under.and_then(value_in)) {
        (Some((right, beside)), Some((below, under))) => {
            match prefers_value_below(parsed, pair, right, below) {
                Some(true) => under,
                Some(false) => beside,
                None => agreed([beside, under]),
            }
        }
        // In a column of labels, the cell under a label whose value is blank or unread is the next
        // label.
        (None, Some((below, _))) if is_in_list_of_labels(parsed, label, below) => Err(Miss::Absent),
        (Some((_, outcome)), None) | (None, Some((_, outcome))) => outcome,
        (None, None) => Err(Miss::Absent),
    }
}

/// Without a colon, `From Leeds` is a label and a value, and `Shop online today` is not.
fn is_plainly_a_value(document: &Document, pair: &Pair, value: &Span) -> bool {
    let text = document.text(value);
    let is_korean = document.text(&pair.span).starts_with(is_cjk);
    pair.span.bytes.start == 0
        && text.split(' ').count() <= 4
        && !text.starts_with(char::is_lowercase)
        && !document.label(value).is_known()
        && (is_korean || pair.label.has_any(&[Term::Departure, Term::Arrival, Term::Passenger]))
}

fn has_label_beside(parsed: &Parsed, cell: usize) -> bool {
    let document = &parsed.document;
    document
        .left_of(cell)
        .is_some_and(|left| parsed.is_label(left) && is_near(document, left, cell))
}

fn is_near(document: &Document, left: usize, right: usize) -> bool {
    let label = document.cells[left].place();
    document.cells[right].place().left - label.right < 8.0 * label.height()
}

fn is_in_list_of_labels(parsed: &Parsed, label: usize, below: usize) -> bool {
    let document = &parsed.document;
    let has_value = |cell| {
        document
            .right_of(cell)
            .is_some_and(|right| !parsed.is_label(right) && is_near(document, cell, right))
    };
    let has_figures = document.cells[below].text().contains(|c: char| c.is_ascii_digit());
    !has_figures && has_value(label) && has_value(below) && !is_larger(document, below, label)
}

/// Whether a row nearby has a label and a value that begin where these two cells do.
fn is_in_columns(parsed: &Parsed, label: usize, value: usize) -> bool {
    let document = &parsed.document;
    let is_aligned = |one: usize, other: usize| {
        let place = document.cells[one].place();
        (place.left - document.cells[other].place().left).abs() < place.height() / 2.0
    };
    let mut later = (value + 1..document.cells.len()).take(6);
    later.any(|other| {
        parsed.is_label(other)
            && is_aligned(label, other)
            && document
                .right_of(other)
                .is_some_and(|right| is_aligned(value, right) && !parsed.is_label(right))
    })
}

fn is_larger(document: &Document, cell: usize, than: usize) -> bool {
    document.cells[cell].place().height() > 1.15 * document.cells[than].place().height()
}

/// Chooses between the cells under and beside a label when either could be its value. Returns
/// `true` for the one under it, and `None` if the layout does not decide.
fn prefers_value_below(parsed: &Parsed, pair: &Pair, right: usize, below: usize) -> Option<bool> {
    let document = &parsed.document;
    let label = pair.span.cell;
    let has_figures = document.cells[right].text().contains(|c: char| c.is_ascii_digit());
    let labels_in_row =
        document.rows[document.cells[label].row].clone().filter(|&cell| parsed.is_label(cell));
    if is_larger(document, below, label) && !is_larger(document, right, label) {
        Some(true)
    } else if is_near(document, label, right)
        && (has_figures
            || pair.has_colon
            || is_larger(document, right, label)
            || is_in_columns(parsed, label, right))
    {
        Some(false)
    } else if !is_near(document, label, right) && document.right_of(below).is_none() {
        Some(true)
    } else if labels_in_row.count() == 1
        && document.above(label).is_some_and(|over| parsed.is_label(over))
    {
        Some(false)
    } else {
        None
    }
}
