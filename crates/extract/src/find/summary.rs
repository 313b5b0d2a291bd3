//! Finds the amounts at the foot of a bill by their roles, whatever their labels are.

use super::labelled::labelled;
use super::matching::DOCUMENT_TYPES;
use super::money::{Role, Sum};
use super::outcome::first_of;
use super::read::{allowed, number, read};
use super::{Miss, Outcome, Parsed, agreed};
use crate::document::Span;
use crate::field::{Field, Kind};
use crate::label::Term::*;
use crate::value::amount::{Suffix, amounts};
use crate::value::pattern;

pattern!(FRACTION = r"(?i)decimal|fraction|\b0\.[0-9]");

pub(super) fn total(parsed: &Parsed, field: &Field) -> Outcome {
    let sum = super::total::total(parsed)?;
    allowed(field, number(parsed, field, sum.span.clone(), sum.amount.value))
}

/// `None` if the field is no part of a bill's summary.
pub(super) fn part(parsed: &Parsed, field: &Field) -> Option<Outcome> {
    let name = field.name().without(DOCUMENT_TYPES).without(&[Total, Amount, Price, Purchase]);
    if field.kind == Kind::Count && name.has(Tax) && name.is_within(&[Tax, Rate]) {
        return Some(tax_rate(parsed, field));
    }
    let role = match () {
        () if field.kind != Kind::Money || name.is_empty() => return None,
        () if name.is_within(&[Due, Balance, Paid]) && !name.is_within(&[Paid]) => {
            return Some(due(parsed, field));
        }
        () if name.is_within(&[Tax]) => Role::Tax,
        () if name.is_within(&[Sub, Net, Excluding, Tax]) => Role::Subtotal,
        () if name.is_within(&[Discount]) => Role::Discount,
        () if name.is_within(&[Change, Due]) => Role::Change,
        () if name.is_within(&[Cash, Tendered, Paid]) && !name.is_within(&[Paid]) => Role::Tendered,
        () => return None,
    };
    let sums = || {
        super::total::before_tax_summary(parsed, &parsed.sums)
            .iter()
            .filter(|sum| sum.role == role && sum.label.words.len() < 2)
    };
    let by_role = || match sums().collect::<Vec<_>>()[..] {
        // Two different taxes may have the same amount, and then neither is the whole tax.
        [first, .., last] if first.label != last.label && role != Role::Subtotal => {
            Err(Miss::Unclear("the page has several, and not their sum".into()))
        }
        _ => agreed(sums().map(|sum| read(parsed, field, &sum.span))),
    };
    Some(first_of(&[&|| labelled(parsed, field), &by_role]))
}

/// The amount due is the total, unless the bill shows a payment.
fn due(parsed: &Parsed, field: &Field) -> Outcome {
    let is_payment =
        |sum: &Sum| matches!(sum.role, Role::Paid | Role::Tendered) || sum.label.has(Deposit);
    let first_payment =
        parsed.sums.iter().position(|sum| is_payment(sum) && sum.amount.value != 0.0);
    let dues = parsed.sums[first_payment.unwrap_or(0)..].iter();
    let dues = dues.filter(|sum| sum.role == Role::Due && sum.label.words.len() < 2);
    first_of(&[&|| agreed(dues.clone().map(|sum| read(parsed, field, &sum.span))), &|| {
        if first_payment.is_none() { total(parsed, field) } else { labelled(parsed, field) }
    }])
}

fn tax_rate(parsed: &Parsed, field: &Field) -> Outcome {
    if FRACTION.is_match(&field.description) {
        return Err(Miss::Unclear("a fraction is not printed, but worked out".into()));
    }
    let document = &parsed.document;
    let rows = document
        .rows
        .iter()
        .zip(&parsed.row_labels)
        .filter(|(_, label)| label.has(Tax) && label.words.len() < 2);
    agreed(rows.flat_map(|(cells, _)| cells.clone()).flat_map(|cell| {
        let rates = amounts(document.cells[cell].text(), parsed.notation).into_iter();
        let rates = rates.filter(|rate| rate.suffix == Suffix::Percent);
        rates.map(move |rate| {
            allowed(field, number(parsed, field, Span { cell, bytes: rate.bytes }, rate.value))
        })
    }))
}
