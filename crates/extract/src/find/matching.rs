//! Scores how well a label on a page names a field.

use crate::field::{Field, Kind};
use crate::label::Term::*;
use crate::label::{Label, Term};

/// A label with at least this score names a particular value, and not only a type of value.
pub(super) const SPECIFIC: u32 = 55;

/// These terms give only a value's type, so a label may leave them out: `Seat` matches
/// `seatNumber`.
pub(super) const VALUE_TYPES: &[Term] = &[Number, Name, Date, Time, Amount, Place, Type];
pub(super) const DOCUMENT_TYPES: &[Term] = &[Invoice, Receipt, Ticket, Document];
/// With a date, each of these terms means the day on which the document was issued.
pub(super) const ISSUING: &[Term] =
    &[Invoice, Receipt, Document, Issue, Printing, Purchase, Approval, Paid];
/// With a date or time, each of these terms means the journey or event that a ticket is for.
pub(super) const EVENTS: &[Term] = &[Travel, Departure, Event, Start, Flight, Train, Ticket];

pub(super) fn score(field: &Field, label: &Label) -> Option<u32> {
    let value_types: &[Term] = match field.kind {
        Kind::Date | Kind::DateTime | Kind::Time => &[Date, Time],
        Kind::Money => &[Amount],
        Kind::Count => &[Number, Amount],
        Kind::Code | Kind::Phone => &[Number],
        Kind::Text if !field.name().has(Name) => &[Name, Place, Type, Number],
        _ => &[Name, Place, Type],
    };
    let is_foreign = |term: &Term| {
        VALUE_TYPES.contains(term) && !value_types.contains(term) && !field.name().has(*term)
    };
    if label.terms.iter().any(is_foreign) {
        return None;
    }
    let scores = field.names.iter().enumerate().filter_map(|(index, name)| {
        // A vaguer description must not override the name: `dueDate` does not match just any date.
        let is_vaguer =
            name.without(VALUE_TYPES).is_empty() && !field.name().without(VALUE_TYPES).is_empty();
        score_name(field, name, label)
            .filter(|_| !is_vaguer)
            .map(|score| score - index.min(3) as u32)
    });
    scores.max()
}

fn score_name(field: &Field, name: &Label, label: &Label) -> Option<u32> {
    let field_terms = name.without(VALUE_TYPES);
    let label_terms = label.without(VALUE_TYPES);
    let shares_type = label.terms.iter().any(|&term| VALUE_TYPES.contains(&term) && name.has(term));
    let is_dated = matches!(field.kind, Kind::Date | Kind::DateTime | Kind::Time);
    if label_terms.is_empty() {
        let implied = match field.kind {
            Kind::Code => DOCUMENT_TYPES,
            Kind::Text => &[Passenger, Customer],
            _ if is_dated && field_terms.is_within(EVENTS) => EVENTS,
            _ if is_dated => ISSUING,
            _ => &[],
        };
        let is_timed = is_dated && label.has_any(&[Date, Time]);
        let is_named = field.kind == Kind::Text && label.has(Name) && !field_terms.is_empty();
        return ((shares_type || is_timed || is_named) && field_terms.is_within(implied))
            .then_some(50);
    }
    // `Invoice total` and `Total tax` say no more than `Total` and `Tax`.
    let implied: &[Term] = match field.kind {
        Kind::Money => &[Invoice, Receipt, Total, Fee, Price, Including],
        Kind::Count => &[Total],
        Kind::Date if field_terms.has(Due) => &[Paid, Invoice, Net],
        _ => &[],
    };
    let extra = label_terms.without(implied).count_outside(&field_terms);
    let missing = field_terms.count_outside(&label_terms);
    let is_family =
        |family: &[Term]| label_terms.is_within(family) && field_terms.is_within(family);
    match (extra, missing) {
        (0, 0) if field_terms.is_empty() => None,
        (0, 0) => Some(
            100 - 5 * label_terms.count_outside(&field_terms).min(3) as u32
                + u32::from(shares_type),
        ),
        (0, _)
            if field_terms.without(implied).count_outside(&label_terms) == 0
                && !field_terms.is_within(implied) =>
        {
            Some(85)
        }
        (0, _)
            if field_terms.without(DOCUMENT_TYPES).count_outside(&label_terms) == 0
                && !field_terms.is_within(DOCUMENT_TYPES) =>
        {
            Some(80)
        }
        _ if field_terms.is_empty()
            && shares_type
            && label_terms.count_outside(&field.subject) == 0 =>
        {
            Some(75)
        }
        // A copy may be printed, and a bill paid, after the day of issue, so the document's own
        // date scores higher.
        _ if is_dated
            && field_terms.is_within(&[Issue])
            && label_terms.is_within(&[Invoice, Receipt]) =>
        {
            Some(90)
        }
        // `Cinema ticket` is a title, whatever stands under it.
        _ if is_dated && label_terms.has(Ticket) && !shares_type => None,
        _ if is_dated && is_family(EVENTS) && is_event_time(field) => Some(65),
        _ if is_dated && is_family(ISSUING) && !is_event_time(field) => Some(65),
        _ if field.kind == Kind::Code
            && !field_terms.is_empty()
            && is_family(&[Invoice, Receipt, Document]) =>
        {
            Some(65)
        }
        _ => None,
    }
}

/// Whether the field is the date or time of a journey or an event, and not of the document's issue.
pub(super) fn is_event_time(field: &Field) -> bool {
    !field.name().has_any(ISSUING) && (field.mentions(EVENTS) || field.subject.has_any(EVENTS))
}
