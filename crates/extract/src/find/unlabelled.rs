//! Finds values that a page gives without a label, where only one thing on it can be meant.

use serde_json::json;

use super::matching::{DOCUMENT_TYPES, EVENTS, ISSUING, VALUE_TYPES, is_event_time};
use super::money::Role;
use super::read::{self, allowed, checked, read};
use super::{Found, Miss, Outcome, Parsed, agreed};
use crate::document::Span;
use crate::field::{Field, Kind};
use crate::label::Term::{self, *};
use crate::value::date_order::is_from_united_states;
use crate::value::{currency, date, pattern, time};

/// A date beside one of these terms is neither the day of issue nor the day of the event.
const UNRELATED_DATES: &[Term] =
    &[Due, Expiry, Refund, Period, Birth, Shipping, Points, Arrival, Booking, Discount];

pattern!(ROUTE = r"^\s*(\S.*?)\s*(?:→|➔|➜|▶|->)\s*(\S.*?)\s*$");

pub(super) fn unlabelled(parsed: &Parsed, field: &Field) -> Outcome {
    let core = field.name().without(VALUE_TYPES);
    let cells = || (0..parsed.document.cells.len()).map(|cell| parsed.document.whole(cell));
    match &field.kind {
        Kind::Date | Kind::DateTime if core.is_within(ISSUING) || core.is_within(EVENTS) => {
            day(parsed, field)
        }
        Kind::Time if core.is_within(ISSUING) || core.is_within(EVENTS) => {
            let times = cells().filter(|span| !has_unrelated_label(parsed, field, span));
            let clocks = times.flat_map(|span| {
                let found = time::times(parsed.document.text(&span)).into_iter();
                found.map(move |time| span.part(time.bytes))
            });
            agreed(clocks.map(|span| read(parsed, field, &span)))
        }
        Kind::Money if core.is_within(&[Price, Total, Ticket, Paid]) && !parsed.is_bill => {
            let marked = parsed.sums.iter().filter(|sum| sum.amount.mark.is_some());
            agreed(marked.map(|sum| match sum.role {
                Role::Other | Role::Price | Role::Total | Role::Paid => {
                    read(parsed, field, &sum.span)
                }
                _ => Err(Miss::Absent),
            }))
        }
        Kind::Currency => currency_of(parsed, field),
        Kind::Email if core.is_within(&[Email]) => {
            agreed(cells().map(|span| read(parsed, field, &span)))
        }
        Kind::Choice(options) => {
            let is_payment = core.is_within(&[Paid]) && !core.is_empty();
            let is_short = |span: &Span| parsed.document.text(span).split(' ').count() <= 4;
            let is_candidate = |span: &Span| {
                let row = parsed.document.cells[span.cell].row;
                let mut sums = parsed.sums.iter().filter(|sum| sum.row == row);
                is_short(span) && (!is_payment || sums.any(|sum| sum.amount.value != 0.0))
            };
            let named = cells().filter(is_candidate).filter_map(|span| {
                let option = read::choice(parsed.document.text(&span), options)?;
                Some(checked(parsed, field, Found::new(option.clone(), span)))
            });
            agreed(named)
        }
        Kind::Text if core.is_within(&[Paid]) && field.name().has(Type) && !core.is_empty() => {
            means_of_payment(parsed, field)
        }
        Kind::Text if core.is_within(&[Departure]) != core.is_within(&[Arrival]) => {
            let end = if core.has(Departure) { 1 } else { 2 };
            agreed(cells().filter_map(|span| {
                let place = ROUTE.captures(parsed.document.text(&span))?.get(end)?.range();
                Some(read(parsed, field, &span.part(place)))
            }))
        }
        _ => Err(Miss::Absent),
    }
}

/// Prefers a date that is printed with a time of day, since that is the date of the sale.
fn day(parsed: &Parsed, field: &Field) -> Outcome {
    let document = &parsed.document;
    let dates = parsed.dates.iter().filter(|(cell, printed)| {
        !has_unrelated_label(parsed, field, &Span { cell: *cell, bytes: printed.bytes.clone() })
    });
    let has_time = |(cell, _): &&(usize, date::PrintedDate)| {
        !time::times(&document.row_text(document.cells[*cell].row)).is_empty()
    };
    let (timed, bare): (Vec<_>, Vec<_>) = dates.partition(has_time);
    let dates =
        if timed.is_empty() || is_event_time(field) { [timed, bare].concat() } else { timed };
    agreed(dates.into_iter().map(|(cell, printed)| {
        checked(parsed, field, read::day(parsed, field, &document.whole(*cell), printed)?)
    }))
}

/// Whether the words around a date or time tie it to something other than the field.
fn has_unrelated_label(parsed: &Parsed, field: &Field, span: &Span) -> bool {
    let document = &parsed.document;
    let mut around = document.label(&document.whole(span.cell));
    if around.without(VALUE_TYPES).is_empty() {
        let label = document.left_of(span.cell).filter(|&left| {
            parsed.is_label(left) || document.rows[document.cells[left].row].len() == 2
        });
        let label = label.or(document.above(span.cell).filter(|&over| parsed.is_label(over)));
        around = label.map_or(around, |cell| document.label(&document.whole(cell)));
    }
    let foreign = if is_event_time(field) { ISSUING } else { EVENTS };
    around.without(DOCUMENT_TYPES).has_any(foreign) || around.has_any(UNRELATED_DATES)
}

fn currency_of(parsed: &Parsed, field: &Field) -> Outcome {
    let document = &parsed.document;
    let wants_sign =
        field.description.to_lowercase().contains("symbol") && !field.description.contains("ISO");
    let is_korean = parsed.text.contains(damda_core::is_hangul);
    let marked = parsed.sums.iter().filter_map(|sum| {
        let mark = sum.amount.mark.as_deref()?;
        let code = match mark {
            _ if wants_sign => mark,
            "W" | "\\" if is_korean => "KRW",
            _ => currency::code_of(mark)?,
        };
        Some((code, sum.span.clone()))
    });
    let mut named: Vec<(&str, Span)> = marked.collect();
    if named.is_empty() {
        // The currency may be named apart from any amount, as in `Total (AUD)` or `All amounts are
        // in USD`.
        for (cell, text) in document.cells.iter().map(|cell| cell.text()).enumerate() {
            let words = text.split(|c: char| !c.is_alphabetic() && !"€£₩₹".contains(c));
            let marks = words.filter(|word| !word.contains(char::is_lowercase));
            named.extend(
                marks.filter_map(currency::code_of).map(|code| (code, document.whole(cell))),
            );
        }
    }
    if named.is_empty() && is_from_united_states(&parsed.text) {
        let dollars = parsed.sums.iter().find(|sum| sum.amount.mark.as_deref() == Some("$"));
        named.extend(dollars.map(|sum| ("USD", sum.span.clone())));
    }
    agreed(named.into_iter().map(|(code, span)| allowed(field, Found::new(json!(code), span))))
}

/// The words before the amount that was handed over, such as `VISA`.
fn means_of_payment(parsed: &Parsed, field: &Field) -> Outcome {
    let document = &parsed.document;
    let payments = parsed.sums.iter().filter(|sum| {
        sum.label.has_any(&[Cash, Card])
            && sum.label.is_within(&[Cash, Card])
            && sum.amount.value != 0.0
    });
    agreed(payments.map(|sum| {
        let first = document.rows[sum.row].start;
        let text = document.cells[first].text();
        let end = if first == sum.span.cell { sum.span.bytes.start } else { text.len() };
        read(parsed, field, &Span { cell: first, bytes: 0..end })
    }))
}
