//! Chooses a bill's total among its subtotals, taxes, cash and change, by labels and arithmetic.

use super::money::{BESIDE_TOTAL, Role, Sum};
use super::{Miss, Parsed};
use crate::label::Term::*;
use crate::value::amount::same;

/// Cash is rounded by at most this, where there are cents.
const ROUNDING: f64 = 0.0501;
/// The OCR confidence that a total needs if nothing else on the page confirms it.
const HIGH_CONFIDENCE: f32 = 0.9;
const MEDIUM_CONFIDENCE: f32 = 0.8;
/// The margin by which the best candidate's score must exceed the next one's.
const MIN_MARGIN: f32 = 0.75;
/// Only this many sums are considered, counted from the end, where a bill has its totals.
const MAX_SUMS: usize = 400;
const MAX_ADJUSTMENTS: usize = 6;

struct Candidate<'a> {
    sum: &'a Sum,
    score: f32,
    is_confirmed: bool,
}

pub(super) fn total(parsed: &Parsed) -> Result<&Sum, Miss> {
    let all = &parsed.sums[parsed.sums.len().saturating_sub(MAX_SUMS)..];
    let sums = before_tax_summary(parsed, all);
    let settled = settled_in_cash(sums);
    let mut candidates: Vec<Candidate<'_>> = Vec::new();
    for (at, sum) in sums.iter().enumerate() {
        let value = sum.amount.value;
        let is_settled = settled.is_some_and(|settled| same(settled, value));
        let Some(rank) = rank(sums, at).or(is_settled.then_some(0.0)) else { continue };
        let is_paid = sums.iter().enumerate().any(|(other, payment)| {
            other != at && is_payment(payment, settled) && same(payment.amount.value.abs(), value)
        });
        let is_derived = (0..at).any(|earlier| adjusts_to(parsed, sums, earlier, at));
        let is_superseded = (at + 1..sums.len()).any(|later| {
            matches!(sums[later].role, Role::Total | Role::Due | Role::Paid | Role::Other)
                && (sums[later].role != Role::Other || sums[later].label.is_empty())
                && adjusts_to(parsed, sums, at, later)
        });
        let is_repeated =
            all.iter().any(|other| other.row != sum.row && same(other.amount.value, value));
        let points = |condition: bool, points: f32| if condition { points } else { 0.0 };
        let score = rank + points(is_settled, 3.0) + points(is_paid, 1.0) + points(is_derived, 1.0)
            - points(is_superseded && !is_settled, 3.0);
        let is_confirmed = is_settled || is_derived || is_repeated || parsed.items_add_up_to(sum);
        candidates.push(Candidate { sum, score, is_confirmed });
    }
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let best = candidates.first().filter(|best| best.score >= 1.0).ok_or(Miss::Absent)?;
    let value = best.sum.amount.value;
    let printed = |sum: &Sum| parsed.document.text(&sum.span).to_owned();
    let runner_up = candidates.iter().find(|other| !same(other.sum.amount.value, value));
    if let Some(runner_up) = runner_up.filter(|runner_up| best.score - runner_up.score < MIN_MARGIN)
    {
        return Err(Miss::Unclear(format!(
            "it may be {} or {}",
            printed(best.sum),
            printed(runner_up.sum)
        )));
    }
    let is_contradicted = settled.is_some_and(|settled| (settled - value).abs() > ROUNDING)
        || sums.iter().any(|sum| exceeds(sums, sum, value))
        || is_unfinished(sums, best.sum);
    if !best.is_confirmed && is_contradicted {
        return Err(Miss::Unclear(format!(
            "{} does not agree with the other amounts",
            printed(best.sum)
        )));
    }
    let needed =
        if is_plausible(parsed, sums, best.sum) { MEDIUM_CONFIDENCE } else { HIGH_CONFIDENCE };
    if !best.is_confirmed && parsed.document.confidence(&best.sum.span) < needed {
        return Err(Miss::illegible(parsed.document.text(&best.sum.span)));
    }
    Ok(best.sum)
}

/// Whether the total is a little over the subtotal, and an illegible line between them, such as a
/// handwritten tip, is why they cannot be added up.
fn is_plausible(parsed: &Parsed, sums: &[Sum], total: &Sum) -> bool {
    let above = &sums[..sums.partition_point(|sum| sum.row < total.row)];
    let Some(at) = above.iter().rposition(|sum| sum.role == Role::Subtotal) else { return false };
    let is_illegible = |sum: &Sum| parsed.document.confidence(&sum.span) < MEDIUM_CONFIDENCE;
    (1.0..1.5).contains(&(total.amount.value / above[at].amount.value))
        && above[at + 1..].iter().any(is_illegible)
}

/// Leaves out a table of taxes after the payment, because it has totals of its own.
pub(super) fn before_tax_summary<'a>(parsed: &Parsed, sums: &'a [Sum]) -> &'a [Sum] {
    let Some(first) = sums.iter().find(|sum| matches!(sum.role, Role::Total | Role::Due)) else {
        return sums;
    };
    let is_heading = |&row: &usize| {
        let label = &parsed.row_labels[row];
        let has_sum = sums.iter().any(|sum| sum.row == row);
        label.has(Tax) && (label.has(Summary) || (!has_sum && label.has_any(&[Amount, Net, Gross])))
    };
    let heading = (first.row + 1..parsed.row_labels.len()).find(is_heading);
    &sums[..sums.partition_point(|sum| heading.is_none_or(|row| sum.row < row))]
}

/// The cash less the change, where change was given.
fn settled_in_cash(sums: &[Sum]) -> Option<f64> {
    let at = sums.iter().position(|sum| sum.role == Role::Change && sum.amount.value != 0.0)?;
    let change = sums[at].amount.value.abs();
    let is_cash = |sum: &&Sum| is_payment(sum, None) && sum.amount.value.abs() > change;
    Some(sums[..at].iter().rfind(is_cash)?.amount.value.abs() - change)
}

fn is_payment(sum: &Sum, settled: Option<f64>) -> bool {
    matches!(sum.role, Role::Paid | Role::Tendered) && settled.is_none()
}

/// How strongly its label says that this is the total.
fn rank(sums: &[Sum], at: usize) -> Option<f32> {
    let Sum { label, role, amount, .. } = &sums[at];
    let totals = || sums.iter().filter(|sum| sum.role == Role::Total);
    // `Total includes GST of 0.51` gives the tax.
    let is_tax = label.has(Tax) && totals().any(|other| amount.value < other.amount.value * 0.22);
    let follows_payment = sums[..at]
        .iter()
        .any(|sum| matches!(sum.role, Role::Paid | Role::Tendered) || sum.label.has(Deposit));
    let rank = match role {
        _ if amount.value == 0.0 || is_tax => return None,
        Role::Total if label.has_any(&[Grand, Rounding]) => 3.0,
        Role::Total => 2.0,
        Role::Due if follows_payment && totals().next().is_some() => return None,
        Role::Due if label.has(Due) => 2.5,
        Role::Due => 1.25,
        Role::Paid if label.is_within(BESIDE_TOTAL) => {
            if label.has(Total) {
                2.0
            } else {
                1.25
            }
        }
        Role::Price => 1.0,
        Role::Paid | Role::Subtotal => 0.0,
        Role::Other if label.is_empty() && at > 0 && sums[at - 1].role == Role::Rounding => 1.0,
        _ => return None,
    };
    let is_plain = label.without(&[Balance, Discount, Card, Sub]).is_within(BESIDE_TOTAL);
    Some(if is_plain { rank } else { rank - 1.0 })
}

/// Whether the later sum is the earlier one after some of the taxes, charges, discounts and
/// rounding that stand between them.
fn adjusts_to(parsed: &Parsed, sums: &[Sum], earlier: usize, later: usize) -> bool {
    let from = sums[earlier].amount.value;
    let to = sums[later].amount.value;
    if !matches!(sums[earlier].role, Role::Subtotal | Role::Total | Role::Price | Role::Due)
        || same(from, to)
        || later - earlier > 2 * MAX_ADJUSTMENTS
    {
        return false;
    }
    let mut reached = vec![from];
    let adjustments = sums[earlier + 1..later].iter().filter(|sum| sum.amount.value != 0.0);
    for adjustment in adjustments.take(MAX_ADJUSTMENTS) {
        let size = adjustment.amount.value.abs();
        let signs: &[f64] = match adjustment.role {
            Role::Tax | Role::Charge | Role::Subtotal => &[1.0],
            Role::Discount => &[-1.0],
            Role::Rounding => &[1.0, -1.0],
            Role::Other if adjustment.amount.value < 0.0 && !adjustment.label.has(Deposit) => {
                &[-1.0]
            }
            _ => &[],
        };
        let further =
            signs.iter().flat_map(|sign| reached.iter().map(move |sum| sum + sign * size));
        reached.extend(further.collect::<Vec<_>>());
    }
    let is_rounded = parsed.notation.decimal_mark.is_some() && same((to * 20.0).round() / 20.0, to);
    reached.iter().any(|&sum| same(sum, to) || (is_rounded && (sum - to).abs() < ROUNDING))
}

/// Whether later amounts, whose labels were not read, show that this sum is not the final one.
/// Either a discount follows a bare price, or a later sum equals this one plus the next.
fn is_unfinished(sums: &[Sum], sum: &Sum) -> bool {
    let later: Vec<&Sum> = sums.iter().skip_while(|it| it.span != sum.span).skip(1).collect();
    let is_discount = |it: &&Sum| it.role == Role::Discount && it.amount.value != 0.0;
    let with_next = later.first().map(|next| sum.amount.value + next.amount.value);
    let is_with_next = |it: &&Sum| {
        it.role == Role::Other && with_next.is_some_and(|value| same(value, it.amount.value))
    };
    (sum.role == Role::Price && later.iter().any(is_discount))
        || later.iter().skip(1).any(is_with_next)
}

/// Whether a subtotal is more than the total, by more than discounts explain.
fn exceeds(sums: &[Sum], subtotal: &Sum, total: f64) -> bool {
    let reductions = sums.iter().filter(|sum| sum.role == Role::Discount || sum.amount.value < 0.0);
    let reduction: f64 = reductions.map(|sum| sum.amount.value.abs()).sum();
    subtotal.role == Role::Subtotal && subtotal.amount.value > total + reduction + ROUNDING
}
