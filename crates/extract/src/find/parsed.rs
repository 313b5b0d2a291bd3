//! The analysis of a document that all fields share: its dates, amounts and labels.

use jiff::civil;

use super::money::{Role, Sum, addends, sums};
use super::pairs::{Pair, pairs};
use crate::Locale;
use crate::document::{Document, Source, Span};
use crate::label::Label;
use crate::label::Term::*;
use crate::value::amount::Notation;
use crate::value::date::{PrintedDate, dates};
use crate::value::date_order::DateOrder;
use crate::value::pattern;

// These documents have a total, a date and a company, but record no sale.
pattern!(
    NO_SALE = r"(?xi) pay\ ?(?:slip|stub|statement) | payroll | \b(?:net|gross)\ pay\b | salary | budget
    | (?:bank|account)\ statement | opening\ balance | quotation | \bestimate\b | price\ list
    | 급여 | 견적서 | 예산"
);

pub(crate) struct Parsed {
    pub(crate) document: Document,
    pub(crate) notation: Notation,
    /// Each with its cell.
    pub(crate) dates: Vec<(usize, PrintedDate)>,
    pub(super) text: String,
    pub(super) date_order: DateOrder,
    pub(super) sums: Vec<Sum>,
    /// In the order of their cells.
    pub(super) pairs: Vec<Pair>,
    pub(super) row_labels: Vec<Label>,
    /// The rows that head a table of items.
    pub(super) heading_rows: Vec<usize>,
    /// Whether it is a receipt, an invoice or the like.
    pub(super) is_bill: bool,
}

impl Parsed {
    pub(crate) fn new(source: &Source, locale: &Locale) -> Self {
        let document = Document::new(source);
        let rows = || 0..document.rows.len();
        let text = rows().map(|row| document.row_text(row)).collect::<Vec<_>>().join("\n");
        let notation = Notation::of(document.cells.iter().map(|cell| cell.text()));
        let cells = document.cells.iter().enumerate();
        let dates: Vec<_> = cells
            .flat_map(|(index, cell)| dates(cell.text()).into_iter().map(move |date| (index, date)))
            .collect();
        let row_labels: Vec<Label> = rows().map(|row| document.row_label(row)).collect();
        let is_heading = |&row: &usize| {
            let label = &row_labels[row];
            let columns = [&[Item][..], &[Quantity], &[Price, Rate], &[Amount, Total]];
            columns.iter().filter(|terms| label.has_any(terms)).count() >= 2
                && label.has_any(&[Item, Quantity])
                && !document.row_text(row).contains(|c: char| c.is_ascii_digit())
        };
        let mut parsed = Self {
            notation,
            date_order: DateOrder::new(&text, dates.iter().map(|(_, date)| date), locale),
            dates,
            text,
            sums: sums(&document, notation),
            pairs: pairs(&document),
            heading_rows: rows().filter(is_heading).collect(),
            row_labels,
            is_bill: false,
            document,
        };
        parsed.is_bill = parsed.signs_of_a_bill() >= 2;
        parsed
    }

    /// Counts the signs that this is a bill. A total alone is not enough: a table of scores has one
    /// too, but no tax, payment or currency.
    fn signs_of_a_bill(&self) -> usize {
        let is_priced = |sum: &&Sum| sum.amount.value != 0.0 && sum.label.words.len() < 2;
        let has = |role: Role| self.sums.iter().filter(is_priced).any(|sum| sum.role == role);
        let totals =
            [Role::Total, Role::Due, Role::Subtotal, Role::Paid, Role::Tendered, Role::Price];
        if !totals.into_iter().any(has) {
            return 0;
        }
        let is_title = |label: &Label| {
            label.has_any(&[Receipt, Invoice, Ticket, Cashier]) && label.words.len() < 2
        };
        let is_titled = self.row_labels.iter().any(is_title);
        let short_rows = self.text.lines().filter(|row| row.split_whitespace().count() <= 6);
        if short_rows.take(60).any(|row| NO_SALE.is_match(row))
            && !has(Role::Change)
            && !self.row_labels.iter().any(|label| label.has_any(&[Invoice, Cashier]))
        {
            return 0;
        }
        let is_marked = |sum: &Sum| {
            sum.role == Role::Total
                && (sum.amount.mark.is_some()
                    || (sum.amount.decimals == 2 && self.items_add_up_to(sum)))
        };
        let roles = totals.into_iter().chain([Role::Tax, Role::Change]).filter(|&role| has(role));
        roles.count()
            + usize::from(is_titled)
            + usize::from(self.sums.iter().rev().take(50).any(is_marked))
    }

    /// Returns the day that a printed date means, or all its possible days if its order is unknown.
    pub(crate) fn days_meant(&self, cell: usize, printed: &PrintedDate) -> Vec<civil::Date> {
        match self.date_order.read(printed, self.document.cells[cell].text()) {
            Ok((day, _)) => vec![day],
            Err(_) => printed.readings.iter().map(|&(_, day)| day).collect(),
        }
    }

    pub(super) fn items_add_up_to(&self, total: &Sum) -> bool {
        addends(&self.sums, total).is_some()
    }

    pub(super) fn is_column_heading(&self, cell: usize) -> bool {
        self.heading_rows.binary_search(&self.document.cells[cell].row).is_ok()
    }

    fn pairs_in(&self, cell: usize) -> &[Pair] {
        let start = self.pairs.partition_point(|pair| pair.span.cell < cell);
        &self.pairs[start..self.pairs.partition_point(|pair| pair.span.cell <= cell)]
    }

    /// Whether the cell holds a label and no value. `Visa` and `Cash` are values.
    pub(super) fn is_label(&self, cell: usize) -> bool {
        self.pairs_in(cell).iter().any(|pair| {
            let is_known = pair.label.is_known() && !pair.label.is_within(&[Card, Cash]);
            pair.inline.is_none() && pair.span.bytes.start == 0 && (pair.has_colon || is_known)
        })
    }

    /// The part of a cell that can be the value of a label in another cell.
    pub(super) fn before_first_label(&self, cell: usize) -> Option<Span> {
        let text = self.document.cells[cell].text();
        let is_label = |pair: &&Pair| {
            let names_figure = pair.inline.as_ref().is_some_and(|value| {
                self.document.text(value).starts_with(|c: char| c.is_ascii_digit())
            });
            pair.has_colon
                || (pair.label.is_known()
                    && pair.label.terms.len() > 1
                    && names_figure
                    && pair.span.bytes.len() > 4)
        };
        let end = self
            .pairs_in(cell)
            .iter()
            .find(is_label)
            .map_or(text.len(), |pair| pair.span.bytes.start);
        (end > 0 && !self.is_label(cell)).then_some(Span { cell, bytes: 0..end })
    }
}
