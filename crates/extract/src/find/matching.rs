//! Scores how well a label on a page names a field.

use crate::field::{Field, Kind};
use crate::label::Term::*;
use crate::label::{Label, Term};

/// A label with this score or more says which value it names, and not only its sort.
pub(super) const SPECIFIC: u32 = 55;

/// They say what sort of value it is. A label may leave them out: `Seat` for `seatNumber`.
pub(super) const SORTS: &[Term] = &[Number, Name, Date, Time, Amount, Place, Type];
pub(super) const PAPERS: &[Term] = &[Invoice, Receipt, Ticket, Document];
/// These all name the day on which a paper was made out.
pub(super) const ISSUING: &[Term] =
    &[Invoice, Receipt, Document, Issue, Printing, Purchase, Approval, Paid];
/// These all name the day or time for which a ticket is.
pub(super) const OCCASIONS: &[Term] = &[Travel, Departure, Event, Start, Flight, Train, Ticket];

pub(super) fn score(field: &Field, label: &Label) -> Option<u32> {
    let sorts: &[Term] = match field.kind {
        Kind::Date | Kind::DateTime | Kind::Time => &[Date, Time],
        Kind::Money => &[Amount],
        Kind::Count => &[Number, Amount],
        Kind::Code | Kind::Phone => &[Number],
        Kind::Text if !field.name().has(Name) => &[Name, Place, Type, Number],
        _ => &[Name, Place, Type],
    };
    let is_foreign =
        |term: &Term| SORTS.contains(term) && !sorts.contains(term) && !field.name().has(*term);
    if label.terms.iter().any(is_foreign) {
        return None;
    }
    let scores = field.names.iter().enumerate().filter_map(|(index, name)| {
        // A description must not undo what the name says: `dueDate` is not any date.
        let is_vaguer = name.without(SORTS).is_empty() && !field.name().without(SORTS).is_empty();
        score_name(field, name, label)
            .filter(|_| !is_vaguer)
            .map(|score| score - index.min(3) as u32)
    });
    scores.max()
}

fn score_name(field: &Field, name: &Label, label: &Label) -> Option<u32> {
    let ours = name.without(SORTS);
    let theirs = label.without(SORTS);
    let shares_sort = label.terms.iter().any(|&term| SORTS.contains(&term) && name.has(term));
    let is_dated = matches!(field.kind, Kind::Date | Kind::DateTime | Kind::Time);
    if theirs.is_empty() {
        let implied = match field.kind {
            Kind::Code => PAPERS,
            Kind::Text => &[Passenger, Customer],
            _ if is_dated && ours.is_within(OCCASIONS) => OCCASIONS,
            _ if is_dated => ISSUING,
            _ => &[],
        };
        let is_timed = is_dated && label.has_any(&[Date, Time]);
        let is_named = field.kind == Kind::Text && label.has(Name) && !ours.is_empty();
        return ((shares_sort || is_timed || is_named) && ours.is_within(implied)).then_some(50);
    }
    // `Invoice total` and `Total tax` say no more than `Total` and `Tax`.
    let implied: &[Term] = match field.kind {
        Kind::Money => &[Invoice, Receipt, Total, Fee, Price, Including],
        Kind::Count => &[Total],
        Kind::Date if ours.has(Due) => &[Paid, Invoice, Net],
        _ => &[],
    };
    let unasked = theirs.without(implied).count_outside(&ours);
    let unsaid = ours.count_outside(&theirs);
    let is_family = |family: &[Term]| theirs.is_within(family) && ours.is_within(family);
    match (unasked, unsaid) {
        (0, 0) if ours.is_empty() => None,
        (0, 0) => {
            Some(100 - 5 * theirs.count_outside(&ours).min(3) as u32 + u32::from(shares_sort))
        }
        (0, _) if ours.without(implied).count_outside(&theirs) == 0 && !ours.is_within(implied) => {
            Some(85)
        }
        (0, _) if ours.without(PAPERS).count_outside(&theirs) == 0 && !ours.is_within(PAPERS) => {
            Some(80)
        }
        _ if ours.is_empty() && shares_sort && theirs.count_outside(&field.subject) == 0 => {
            Some(75)
        }
        // A copy may be printed, and a bill paid, on a later day than the paper's own.
        _ if is_dated && ours.is_within(&[Issue]) && theirs.is_within(&[Invoice, Receipt]) => {
            Some(90)
        }
        // `Cinema ticket` is a title, whatever stands under it.
        _ if is_dated && theirs.has(Ticket) && !shares_sort => None,
        _ if is_dated && is_family(OCCASIONS) && is_occasion(field) => Some(65),
        _ if is_dated && is_family(ISSUING) && !is_occasion(field) => Some(65),
        _ if field.kind == Kind::Code
            && !ours.is_empty()
            && is_family(&[Invoice, Receipt, Document]) =>
        {
            Some(65)
        }
        _ => None,
    }
}

/// Whether a date or time is that of a journey or an event, and not of the paper.
pub(super) fn is_occasion(field: &Field) -> bool {
    !field.name().has_any(ISSUING)
        && (field.mentions(OCCASIONS) || field.subject.has_any(OCCASIONS))
}
