//! Finds the sums of money in a document, and the role of each in a bill.

use crate::document::{Document, Span};
use crate::label::Term::*;
use crate::label::{Label, Term};
use crate::value::amount::{Amount, Notation, amounts, same};

/// Words that may stand beside `Total` without making it another total.
pub(super) const BESIDE_TOTAL: &[Term] = &[
    Total, Grand, Net, Gross, Amount, Price, Due, Paid, Including, After, Tax, Rounding, Purchase,
    Invoice, Receipt, Ticket, Order, Approval, Currency, Service,
];

/// Cells that are more than this many line heights apart belong to different blocks of the page.
const BLOCK_GAP: f32 = 12.0;
const MAX_ITEMS: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Subtotal,
    Tax,
    /// A service charge, a tip or shipping.
    Charge,
    Discount,
    Rounding,
    Total,
    /// What is left to pay.
    Due,
    /// What was handed over in cash.
    Tendered,
    Paid,
    Change,
    /// A lone `Amount` or `Fare`.
    Price,
    Other,
}

/// A sum of money, with the words before it.
pub(super) struct Sum {
    pub(super) span: Span,
    pub(super) row: usize,
    pub(super) amount: Amount,
    pub(super) label: Label,
    pub(super) role: Role,
}

pub(super) fn sums(document: &Document, notation: Notation) -> Vec<Sum> {
    let mut sums = Vec::new();
    for (row, cells) in document.rows.iter().enumerate() {
        let mut words = String::new();
        for cell in cells.clone() {
            let text = document.cells[cell].text();
            let mut from = 0;
            for amount in amounts(text, notation) {
                let is_small =
                    notation.decimal_mark.is_none() && (1.0..100.0).contains(&amount.value);
                if !notation.is_money(&amount) || (is_small && amount.mark.is_none()) {
                    continue;
                }
                words.push_str(text.get(from..amount.bytes.start).unwrap_or_default());
                from = amount.bytes.end;
                let label = label_of(document, cell, &std::mem::take(&mut words));
                let span = Span { cell, bytes: amount.bytes.clone() };
                sums.push(Sum { span, row, amount, role: role(&label), label });
            }
            // Words in another block of the page are not this row's label.
            let is_far = document.left_of(cell).is_some_and(|left| {
                let place = document.cells[cell].place();
                place.left - document.cells[left].place().right > BLOCK_GAP * place.height()
            });
            if Label::of(&text[from..]).is_known()
                && (is_far || (!Label::of(&words).is_known() && words.len() > 12))
            {
                words.clear();
            }
            words.extend([&text[from..], " "]);
        }
    }
    sums
}

/// An amount that stands alone takes the label over it, if that has no amount of its own.
fn label_of(document: &Document, cell: usize, words_before: &str) -> Label {
    let sentence =
        words_before.rsplit(". ").find(|part| part.len() > 20).filter(|_| words_before.len() > 60);
    let label = Label::read(sentence.unwrap_or(words_before), document.cells[cell].is_ocr());
    let row = document.cells[cell].row;
    let is_alone = document.rows[row].len() == 1;
    let has_figures = |row: usize| document.row_text(row).contains(|c: char| c.is_ascii_digit());
    let over = document.above(cell).or_else(|| {
        let before = document.rows[row.checked_sub(1)?].clone();
        (is_alone && before.len() == 1).then_some(before.start)
    });
    match over.filter(|_| label.is_empty()) {
        Some(over) if !has_figures(document.cells[over].row) => {
            let heading = document.row_label(document.cells[over].row);
            if heading.has_any(&[Item, Quantity]) {
                label
            } else {
                document.label(&document.whole(over))
            }
        }
        _ => label,
    }
}

fn role(label: &Label) -> Role {
    let has = |term| label.has(term);
    let is_total = has(Total) || (has(Grand) && has(Amount));
    let is_inclusive = label.has_any(&[Including, After]);
    if label.words.len() > 3
        || label.has_any(&[Points, Quantity, Unit, Refund, Deposit, Phone, Number, Rate])
    {
        Role::Other
    } else if has(Change) {
        Role::Change
    } else if has(Discount) && !label.has_any(&[After, Excluding]) {
        Role::Discount
    } else if label.has_any(&[Sub, Excluding, Taxable]) {
        Role::Subtotal
    } else if has(Tax) && !is_inclusive {
        Role::Tax
    } else if has(Rounding) && !is_total && !has(After) {
        Role::Rounding
    } else if label.has_any(&[Tip, Service, Fee, Shipping]) && !is_inclusive {
        Role::Charge
    } else if has(Tendered) || (has(Cash) && !has(Purchase)) {
        Role::Tendered
    } else if has(Card) {
        Role::Paid
    } else if label.has_any(&[Due, Balance]) {
        Role::Due
    } else if label.has_any(&[Paid, Approval]) && !has(Grand) {
        Role::Paid
    } else if is_total || (label.has_any(&[Net, Gross, Rounding, Including]) && has(Amount)) {
        Role::Total
    } else if has(Tax) {
        Role::Tax
    } else if label.has_any(&[Amount, Price, Net]) && label.is_within(BESIDE_TOTAL) {
        Role::Price
    } else {
        Role::Other
    }
}

/// The sums at the ends of the rows above `total` that add up to it, in order.
pub(super) fn addends<'a>(sums: &'a [Sum], total: &Sum) -> Option<Vec<&'a Sum>> {
    let above = &sums[..sums.partition_point(|sum| sum.row < total.row)];
    let last_of_rows = above.chunk_by(|a, b| a.row == b.row).filter_map(|row| row.last());
    let is_summary =
        |sum: &&Sum| !matches!(sum.role, Role::Other | Role::Charge) && sum.label.words.len() < 2;
    let mut addends = Vec::new();
    let mut added = 0.0;
    for sum in last_of_rows.rev().skip_while(is_summary).take(MAX_ITEMS) {
        added +=
            if sum.role == Role::Discount { -sum.amount.value.abs() } else { sum.amount.value };
        addends.push(sum);
        if same(added, total.amount.value) && added > 0.0 {
            addends.reverse();
            return Some(addends);
        }
    }
    None
}
