//! Finds the line items of a bill. They are returned only if their amounts add up to a total.

use std::ops::Range;

use super::matching::{self, VALUE_TYPES};
use super::money::{self, Role, Sum};
use super::read::{allowed, checked, number, read};
use super::{Found, Miss, Outcome, Parsed};
use crate::document::Span;
use crate::field::{Field, Kind};
use crate::label::Term::*;
use crate::value::amount::{Amount, Suffix, amounts};

/// One line of a bill.
pub(super) struct Line<'a> {
    rows: Range<usize>,
    name: Span,
    amount: &'a Sum,
    quantity: Option<(Span, f64)>,
    unit_price: Option<(Span, f64)>,
}

pub(super) fn lines(parsed: &Parsed) -> Result<Vec<Line<'_>>, Miss> {
    let is_total =
        |sum: &&Sum| matches!(sum.role, Role::Subtotal | Role::Total | Role::Due | Role::Price);
    let mut totals = parsed.sums.iter().filter(is_total).take(20).peekable();
    totals.peek().ok_or(Miss::Absent)?;
    let unclear = |why: &str| Miss::Unclear(why.to_owned());
    let addends = totals.find_map(|total| money::addends(&parsed.sums, total));
    let mut addends =
        addends.ok_or_else(|| unclear("the lines that were read do not add up to a total"))?;
    // If the lines above a line add up to it, it is a subtotal, whatever its label says.
    if let Some(above) = money::addends(&parsed.sums, addends[0]).filter(|above| above.len() > 1) {
        addends.splice(..1, above);
    }
    let mut lines = Vec::new();
    let mut free_row = 0;
    for sum in addends {
        if sum.role != Role::Discount && sum.amount.value >= 0.0 {
            lines.push(line(parsed, sum, free_row).ok_or_else(|| unclear("a line has no name"))?);
        }
        free_row = sum.row + 1;
    }
    // If the lines are numbered from 1, the numbers are removed from their names.
    let numbering = (1..).zip(&lines).map(|(number, line)| {
        let (first, _) = parsed.document.text(&line.name).split_once(' ')?;
        (first.trim_end_matches(['.', ')']).parse() == Ok(number)).then_some(first.len() + 1)
    });
    let lengths = numbering.collect::<Option<Vec<usize>>>().filter(|_| lines.len() > 1);
    for (line, length) in lines.iter_mut().zip(lengths.unwrap_or_default()) {
        line.name.bytes.start += length;
    }
    Ok(lines)
}

/// A line's name may have a row of its own, from `free_row` on.
fn line<'a>(parsed: &'a Parsed, amount: &'a Sum, free_row: usize) -> Option<Line<'a>> {
    let document = &parsed.document;
    let mut figures: Vec<(Span, Amount)> = Vec::new();
    for cell in document.rows[amount.row].clone() {
        let text = document.cells[cell].text();
        let stands_alone = |figure: &Amount| {
            let is_apart = |c: char| " xX×@*".contains(c);
            figure.suffix != Suffix::Percent
                && text[..figure.bytes.start].chars().next_back().is_none_or(is_apart)
                && (text[figure.bytes.end..].chars().next().is_none_or(is_apart)
                    || text.split(' ').count() == 1)
        };
        let found = amounts(text, parsed.notation).into_iter().filter(stands_alone);
        figures.extend(found.map(|figure| (Span { cell, bytes: figure.bytes.clone() }, figure)));
    }
    figures.retain(|(span, _)| *span != amount.span);
    figures.truncate(12);
    let value = |(span, figure): &(Span, Amount)| (span.clone(), figure.value);
    let products = figures.iter().flat_map(|count| figures.iter().map(move |price| (count, price)));
    let mut products: Vec<_> = products
        .filter(|(count, price)| {
            count.0 != price.0
                && parsed.notation.is_money(&price.1)
                && count.1.mark.is_none()
                && (count.1.value * price.1.value - amount.amount.value).abs() < 0.011
        })
        .collect();
    let is_counted = |span: &Span| {
        heading_of(parsed, span.cell)
            .is_some_and(|cell| document.label(&document.whole(cell)).has(Quantity))
    };
    products
        .sort_by_key(|(count, _)| (!is_counted(&count.0), count.1.decimals, count.1.value as u64));
    let (quantity, unit_price) = match products.first() {
        Some((count, price)) => (Some(value(count)), Some(value(price))),
        None => {
            let is_times = |span: &Span| {
                document.cells[span.cell].text()[span.bytes.end..]
                    .trim_start()
                    .starts_with(['x', 'X', '×'])
            };
            let is_own_cell = |span: &Span| *span == document.whole(span.cell);
            let count = figures
                .iter()
                .find(|(span, _)| is_times(span) || (is_own_cell(span) && is_counted(span)));
            (count.map(value), None)
        }
    };
    let used: Vec<&Span> =
        quantity.iter().chain(&unit_price).map(|(span, _)| span).chain([&amount.span]).collect();
    let rows = (free_row.max(amount.row.saturating_sub(2))..=amount.row).rev();
    let (row, name) = rows.into_iter().find_map(|row| Some((row, name_in(parsed, row, &used)?)))?;
    Some(Line { rows: row..amount.row + 1, name, amount, quantity, unit_price })
}

/// The row's longest run of words between its figures.
fn name_in(parsed: &Parsed, row: usize, figures: &[&Span]) -> Option<Span> {
    let document = &parsed.document;
    let mut pieces = Vec::new();
    for cell in document.rows[row].clone().filter(|&cell| !parsed.is_column_heading(cell)) {
        let text = document.cells[cell].text();
        let mut cuts: Vec<_> = figures
            .iter()
            .filter(|span| span.cell == cell)
            .map(|span| span.bytes.clone())
            .collect();
        cuts.sort_by_key(|bytes| bytes.start);
        let mut start = 0;
        for cut in cuts.into_iter().chain(std::iter::once(text.len()..text.len())) {
            let piece = text.get(start..cut.start).unwrap_or_default();
            let is_edge = |c: char| " .:*@×-".contains(c);
            let name = piece.trim_start_matches(is_edge).trim_start_matches("x ");
            let from = start + piece.len() - name.len();
            pieces.push(Span {
                cell,
                bytes: from..from + name.trim_end_matches(is_edge).trim_end_matches(" x").len(),
            });
            start = cut.end;
        }
    }
    let letters = |span: &Span| {
        document.text(span).chars().filter(|c| c.is_alphabetic()).map(char::len_utf8).sum::<usize>()
    };
    pieces.into_iter().filter(|span| letters(span) > 2).max_by_key(letters)
}

/// The heading of the column that a cell is in.
fn heading_of(parsed: &Parsed, cell: usize) -> Option<usize> {
    let document = &parsed.document;
    let ours = &document.cells[cell];
    let row = parsed.heading_rows.iter().rfind(|&&row| row < ours.row)?;
    let shared = |&other: &usize| ours.place().overlap_across(document.cells[other].place());
    let over = document.rows[*row].clone().filter(|other| shared(other) > 0.0);
    over.max_by(|a, b| shared(a).total_cmp(&shared(b)))
}

/// Whether a list of these fields is a bill's lines.
pub(super) fn are_wanted(list: &Field, fields: &[&Field]) -> bool {
    let is_priced = fields.iter().any(|field| field.kind == Kind::Money);
    list.mentions(&[Item, Purchase, Service])
        || (is_priced && !list.mentions(&[Tax, Paid, Discount]))
}

/// `siblings` are all of a line's fields.
pub(super) fn value(
    parsed: &Parsed,
    line: &Line<'_>,
    field: &Field,
    siblings: &[&Field],
) -> Outcome {
    let name = field.name();
    let figure = |figure: &Option<(Span, f64)>| {
        let (span, value) = figure.clone().ok_or(Miss::Absent)?;
        allowed(field, number(parsed, field, span, value))
    };
    let has_sibling = |terms| siblings.iter().any(|other| other.name().has_any(terms));
    let is_unit_price = field.mentions(&[Unit, Rate])
        || (name.has(Price) && !name.has(Total) && has_sibling(&[Total, Amount]));
    let is_plain =
        name.without(VALUE_TYPES).is_within(&[Item, Total, Price, Unit, Rate, Net, Sub, Service]);
    match field.kind {
        Kind::Count if name.has(Quantity) => figure(&line.quantity),
        Kind::Money | Kind::Count if is_plain && is_unit_price => figure(&line.unit_price),
        // Beside a quantity, a bare `price` may mean the unit price or the line's total.
        Kind::Money
            if is_plain
                && !field.mentions(&[Total, Amount])
                && line.quantity.as_ref().is_some_and(|(_, count)| *count != 1.0) =>
        {
            Err(Miss::Unclear(
                "the schema does not say whether it is the price of one or of all".into(),
            ))
        }
        Kind::Money if is_plain => {
            figure(&Some((line.amount.span.clone(), line.amount.amount.value)))
        }
        Kind::Text if is_plain && !name.has_any(&[Type, Unit]) => {
            let text = parsed.document.text(&line.name);
            checked(parsed, field, Found::new(text.into(), line.name.clone()))
        }
        _ => {
            let document = &parsed.document;
            let mut cells = line.rows.clone().flat_map(|row| document.rows[row].clone());
            let is_its = |&cell: &usize| {
                let heading =
                    heading_of(parsed, cell).map(|cell| document.label(&document.whole(cell)));
                heading.is_some_and(|heading| matching::score(field, &heading).is_some())
            };
            read(parsed, field, &document.whole(cells.find(is_its).ok_or(Miss::Absent)?))
        }
    }
}
