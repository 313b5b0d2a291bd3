//! Finds one field's value in one document, or says why there is none.
//!
//! A value is found by its label, by the part that it plays in a bill, or as the only thing of its
//! kind on the page. Where two readings remain, there is no value.

mod issuer;
mod items;
mod labelled;
mod matching;
mod money;
mod outcome;
mod pairs;
mod parsed;
mod read;
mod summary;
mod total;
mod unlabelled;

pub(crate) use outcome::{Found, Miss, Outcome, agreed};
pub(crate) use parsed::Parsed;

use crate::field::{Field, Kind};
use crate::label::Label;
use crate::label::Term::*;
use labelled::labelled;
use matching::{DOCUMENT_TYPES, VALUE_TYPES};
use outcome::first_of;

/// A value that can be found on a bill even if no label matches the field's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Concept {
    Total,
    Issuer,
    IssuersDetail,
    Other,
}

pub(crate) fn concept(field: &Field) -> Concept {
    let name = field.name();
    let core = name.without(VALUE_TYPES).without(DOCUMENT_TYPES).without(&[Purchase]);
    let is_total = core.is_within(&[Total, Grand, Gross, Paid, Price, Including, Tax, Order])
        && (core.has(Including) || !core.has(Tax))
        && (name.has_any(&[Total, Price]) || !name.has(Paid) || !field.subject.has(Invoice));
    let is_issuers = name.has(Merchant) || (name.is_within(&[Name]) && field.mentions(&[Merchant]));
    match field.kind {
        Kind::Money if is_total => Concept::Total,
        Kind::Text
            if is_issuers && core.is_within(&[Merchant]) && !name.has_any(&[Type, Place]) =>
        {
            Concept::Issuer
        }
        _ if name.is_within(&[Merchant, Address, Phone, Email, Number, Tax])
            && name.has_any(&[Address, Phone, Email, Tax])
            && field.kind != Kind::Money =>
        {
            Concept::IssuersDetail
        }
        _ => Concept::Other,
    }
}

pub(crate) fn find(parsed: &Parsed, field: &Field) -> Outcome {
    if field.name().is_empty() {
        return Err(Miss::Absent);
    }
    let by_label = || labelled(parsed, field);
    let by_other_label = |name: Label| labelled(parsed, &field.called(name));
    let alone = || unlabelled::unlabelled(parsed, field);
    match concept(field) {
        // A ticket's `Price` may be before its fees.
        Concept::Total if !parsed.is_bill => {
            first_of(&[&|| by_other_label(Label::of("total")), &by_label, &alone])
        }
        _ if !parsed.is_bill => first_of(&[&by_label, &alone]),
        Concept::Total => summary::total(parsed, field),
        Concept::Issuer => first_of(&[
            &by_label,
            // On a ticket, `From` names a station.
            &|| match parsed.row_labels.iter().any(|label| label.has(Invoice)) {
                true => by_other_label(Label::of("from")),
                false => Err(Miss::Absent),
            },
            &|| issuer::issuer(parsed, field),
        ]),
        Concept::IssuersDetail => {
            first_of(&[&by_label, &|| by_other_label(field.name().without(&[Merchant])), &|| {
                if field.kind == Kind::Text && field.name().has(Address) {
                    issuer::address(parsed, field)
                } else {
                    alone()
                }
            }])
        }
        Concept::Other => {
            summary::part(parsed, field).unwrap_or_else(|| first_of(&[&by_label, &alone]))
        }
    }
}

/// For each line of a bill, the outcome of each field.
pub(crate) fn find_lines(
    parsed: &Parsed,
    list: &Field,
    fields: &[&Field],
) -> Result<Vec<Vec<Outcome>>, Miss> {
    if !items::are_wanted(list, fields) {
        return Err(Miss::Absent);
    }
    let values =
        |line| fields.iter().map(|field| items::value(parsed, line, field, fields)).collect();
    Ok(items::lines(parsed)?.iter().map(values).collect())
}

/// Whether the document is of the kind that has these fields. Any letter has a date and a heading,
/// so those count only together with a more specific field.
pub(crate) fn is_expected_kind(parsed: &Parsed, fields: &[&Field]) -> bool {
    let is_of_a_bill = |field: &&&Field| matches!(concept(field), Concept::Total | Concept::Issuer);
    let wants_bill = fields.iter().any(|field| is_of_a_bill(&field));
    let others = fields.iter().filter(|field| !is_of_a_bill(field));
    let is_general =
        |field: &&&Field| field.name().without(VALUE_TYPES).is_within(&[Phone, Email, Address]);
    if parsed.is_bill || (!wants_bill && others.clone().all(|field| is_general(&field))) {
        return true;
    }
    let labelled =
        others.filter(|field| labelled(parsed, field).is_ok_and(|found| found.is_specific));
    // A ticket has a price, and seldom the rest of a bill.
    let wants_bill = wants_bill && !fields.iter().any(|field| field.subject.has(Ticket));
    labelled.count() > usize::from(wants_bill)
}
