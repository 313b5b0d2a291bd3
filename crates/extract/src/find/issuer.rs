//! Finds the issuer of a bill in its heading.

use serde_json::json;

use super::read::allowed;
use super::{Found, Miss, Outcome, Parsed};
use crate::document::Span;
use crate::field::Field;
use crate::label::Term::*;
use crate::text::{compact, is_cjk};
use crate::value::{date, pattern};

const HEADING_ROWS: usize = 10;
/// The mean confidence that a name needs.
const MIN_CONFIDENCE: f32 = 0.85;

pattern!(
    LEGAL_FORM = r"(?xi) s[db]n\W*bhd | \bbhd\b | berhad | \b[s5]/b\b | \(주\) | ㈜ | 주식회사 | 株式会社 | 有限公司
    | \b(?:ltd|limited|llc|llp|plc|plt|inc|corp|corporation|gmbh|sarl|sas|s\.a\.|s\.r\.l|b\.v\.|pty|pte|&\ co)\b"
);
pattern!(
    TRADE = r"(?xi) enterprise | trading | restaurant | restoran | perniagaan | syarikat | kedai | hardware
    | mart\b | market | pharmacy | farmasi | bakery | caf[eé] | coffee | bistro | grill | hotel | \bstores?\b
    | 마트 | 약국 | 식당 | 카페 | 주유소 | 백화점 | 택시"
);
pattern!(
    NOT_A_NAME = r"(?xi) www\. | \.com\b | @ | thank | terima | welcome\W*$ | \bcopy\b | duplicate | reprint
    | original | simplified | official | licensee | formerly | owned\ by | ^\[.*\]$ | [\x22“”] | 감사 | 고객용 | 보관용 | 환영"
);
pattern!(
    ADDRESS = r"(?xi) ^\W*(?:no|lot|unit|level|suite)\W*[0-9] | (?:^|[\s,])[0-9]{5},?\ \p{L} | \p{L},?\ [0-9]{5}(?:[\s,.]|$)
    | \b(?:jalan|jln|lorong|persiaran|p\.?o\.?\ box)\b | stra(?:ß|ss)e\ [0-9]
    | [0-9].*\b(?:street|st|road|rd|avenue|ave|blvd|lane|ln|drive|dr|way|highway|hwy|floor|rue|parade)\b
    | (?-i:\b[A-Z]{1,2}[0-9]{1,2}[A-Z]?\ [0-9][A-Z]{2}\b) | [시구군]\ .*(?:[로길동]\ ?[0-9]|[로길]$)"
);
// Captures a name without the registration number after it, or the greeting or label before it.
pattern!(
    NAME = r"(?xi) ^[\s*=~\#<>-]* (?:welcome\ to\ )? (.*?)
    (?: \ ?[(<\[]\ ?(?:co\W*no\W*)?[a-z]{0,3}\ ?[0-9]{5,}.* | \ [a-z]{0,2}[0-9]{5,}-?[a-z]? | \ (?:tel|t)\ ?[.:].* | \ ?/?\ ?[0-9]{2,3}-[0-9]{2,4}-[0-9]{4}.* )? [\s*=~\#<>,-]*$"
);

/// Prefers a company's registered name, and otherwise takes the largest line above the address.
pub(super) fn issuer(parsed: &Parsed, field: &Field) -> Outcome {
    let document = &parsed.document;
    let (span, value) = heading(parsed).ok_or(Miss::Absent)?;
    if document.cells[span.cell].line.confidence() < MIN_CONFIDENCE {
        return Err(Miss::illegible(&value));
    }
    allowed(field, Found::new(json!(value), span))
}

/// The lines of the address under the issuer's name.
pub(super) fn address(parsed: &Parsed, field: &Field) -> Outcome {
    let document = &parsed.document;
    let (name, _) = heading(parsed).ok_or(Miss::Absent)?;
    let text = |cell: usize| document.cells[cell].text().trim_end_matches([',', '.', ' ']);
    let under = std::iter::successors(document.below(name.cell), |&cell| document.below(cell));
    let lines: Vec<usize> = under.take(6).collect();
    let first = lines.iter().position(|&cell| ADDRESS.is_match(text(cell))).ok_or(Miss::Absent)?;
    let is_address = |&&cell: &&usize| {
        let label = document.label(&document.whole(cell));
        let is_other =
            label.has_any(&[Phone, Fax, Email, Tax, Invoice, Receipt, Date, Customer, Cashier]);
        !is_other && !NOT_A_NAME.is_match(text(cell)) && text(cell).contains(char::is_alphabetic)
    };
    let lines: Vec<usize> = lines[first..].iter().take_while(is_address).copied().collect();
    let joined = lines.iter().map(|&cell| text(cell)).collect::<Vec<_>>().join(", ");
    if lines.iter().any(|&cell| document.cells[cell].line.confidence() < MIN_CONFIDENCE) {
        return Err(Miss::illegible(&joined));
    }
    allowed(field, Found::new(json!(joined), document.whole(*lines.first().ok_or(Miss::Absent)?)))
}

fn heading(parsed: &Parsed) -> Option<(Span, String)> {
    let document = &parsed.document;
    let is_body = |&row: &usize| {
        let label = &parsed.row_labels[row];
        label.has(Quantity)
            || (row > 1
                && parsed.sums.iter().any(|sum| {
                    sum.row == row
                        && sum.amount.value > 0.0
                        && (sum.amount.decimals > 0 || sum.amount.is_grouped)
                }))
    };
    // An item's name may have a row of its own, over its figures.
    let names_item = |&row: &usize| {
        let next = Some(row + 1).filter(|next| *next < document.rows.len() && is_body(next));
        next.is_some_and(|next| {
            document.row_text(next).chars().filter(|c| c.is_alphabetic()).count() < 2
        })
    };
    let rows = (0..document.rows.len().min(HEADING_ROWS))
        .take_while(|row| !is_body(row) && !names_item(row));
    let cells: Vec<usize> = rows.flat_map(|row| document.rows[row].clone()).collect();
    let is_detail = |&&cell: &&usize| {
        let text = document.cells[cell].text();
        ADDRESS.is_match(text) || document.label(&document.whole(cell)).has(Phone)
    };
    // A company that is named under the address is the customer.
    let details = cells.iter().find(is_detail).map_or(usize::MAX, |&cell| document.cells[cell].row);
    let above = cells.iter().filter(|&&cell| document.cells[cell].row <= details);
    let names: Vec<Span> = above.filter_map(|&cell| name_in(parsed, cell)).collect();
    let height = |span: &Span| document.cells[span.cell].place().height();

    if let Some(registered) = names.iter().find(|span| LEGAL_FORM.is_match(document.text(span))) {
        // A long name may wrap, so that its first words are in the cell before this one.
        let rest = compact(&LEGAL_FORM.replace_all(document.text(registered), ""));
        let over = document
            .left_of(registered.cell)
            .or(document.above(registered.cell))
            .and_then(|over| name_in(parsed, over));
        let begins_above = |over: &Span| {
            rest.chars().count() < 3
                || document.text(over).ends_with('&')
                || (TRADE.is_match(&rest) && rest.len() < 12)
        };
        return Some(match over.filter(begins_above) {
            Some(over) => {
                (over.clone(), format!("{} {}", document.text(&over), document.text(registered)))
            }
            None => (registered.clone(), document.text(registered).to_owned()),
        });
    }
    let score = |(index, span): &(usize, &Span)| {
        let text = document.text(span);
        // `Bistro & Cafe` and a slogan say what the shop is, and its name stands near them.
        let is_trade = TRADE.is_match(text) && compact(&TRADE.replace_all(text, "")).len() > 2;
        let is_slogan = text.split(' ').count() > 3 && !is_trade;
        let is_branch = text.ends_with('점') && !is_slogan;
        let weight = if is_trade || is_branch {
            1.5
        } else if is_slogan {
            0.7
        } else {
            1.0
        };
        let confidence = document.cells[span.cell].line.confidence().powi(4);
        height(span) * confidence * weight * 0.9_f32.powi(*index as i32)
    };
    let above = names.iter().take(4).enumerate();
    let (_, best) = above.max_by(|a, b| score(a).total_cmp(&score(b)))?;
    Some((best.clone(), document.text(best).to_owned()))
}

/// The part of a cell that may be a company's name.
fn name_in(parsed: &Parsed, cell: usize) -> Option<Span> {
    let document = &parsed.document;
    let span =
        document.whole(cell).part(NAME.captures(document.cells[cell].text())?.get(1)?.range());
    let text = document.text(&span);
    let label = document.label(&span);
    let letters: usize =
        text.chars().map(|c| if is_cjk(c) { 2 } else { usize::from(c.is_alphabetic()) }).sum();
    let is_company = LEGAL_FORM.is_match(text);
    let labels_a_value = document.right_of(cell).is_some_and(|right| {
        let is_figure = document.cells[right].text().starts_with(|c: char| c.is_ascii_digit());
        label.has(Name) || (is_figure && document.cells[cell].row > 1)
    });
    let is_other =
        label.has_any(&[Receipt, Invoice, Phone, Fax, Cashier, Customer, Representative])
            || (label.is_known() && !label.has(Merchant))
            || (labels_a_value && !is_company && !TRADE.is_match(text))
            || text.contains([':', '：'])
            || NOT_A_NAME.is_match(text)
            || (ADDRESS.is_match(text) && !is_company)
            || !date::dates(text).is_empty();
    let is_name =
        letters >= 3 && letters * 2 > text.chars().count() && text.split(' ').count() <= 9;
    (is_name && !is_other && !is_addressee(parsed, cell)).then_some(span)
}

/// Whether the cell stands beside or under `Bill to`.
fn is_addressee(parsed: &Parsed, cell: usize) -> bool {
    let document = &parsed.document;
    let over = std::iter::successors(document.above(cell), |&cell| document.above(cell)).take(2);
    over.chain(document.left_of(cell)).any(|label| {
        let label = document.label(&document.whole(label));
        label.is_known() && label.has_any(&[Customer, ShipTo, Arrival])
    })
}
