//! Reads a value of a field's kind from one place in a document.

use std::ops::Range;

use serde_json::{Value, json};

use super::{Found, Miss, Outcome, Parsed};
use crate::document::Span;
use crate::field::{Field, Kind};
use crate::label::{Label, Term};
use crate::text::compact;
use crate::value::amount::{Amount, Suffix, amounts};
use crate::value::{currency, date, pattern, time};

/// The OCR confidence that every letter and digit of a value needs.
const MIN_CONFIDENCE: f32 = 0.7;
const MAX_NAME_WORDS: usize = 12;

pattern!(EMAIL = r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+");
pattern!(PHONE = r"\+?\(?[0-9][0-9 ().-]{5,18}[0-9]");
// A code may hold a space, as `KE 123` does, but `2026 Page` is not one code.
pattern!(
    CODE = r"^[\s#:.]*((?:[A-Z]{1,3} )?[\p{L}0-9][\p{L}0-9/_.-]*(?: [0-9][0-9A-Z-]*| [A-Z]$)*)"
);

pub(super) fn read(parsed: &Parsed, field: &Field, span: &Span) -> Outcome {
    let text = parsed.document.text(span);
    let as_printed = |bytes: Range<usize>| Found::new(json!(text[bytes.clone()]), span.part(bytes));
    let found = match &field.kind {
        Kind::Money | Kind::Count => {
            let is_wanted = |amount: &Amount| match field.kind {
                Kind::Money => parsed.notation.is_money(amount),
                _ => (amount.suffix == Suffix::Percent) == field.name().has(Term::Rate),
            };
            let amount = amounts(text, parsed.notation).into_iter().find(is_wanted);
            let is_first =
                |amount: &Amount| Label::of(&text[..amount.bytes.start]).words.is_empty();
            // A deduction may be printed with or without a minus sign.
            let is_deduction =
                field.name().has_any(&[Term::Discount, Term::Deposit, Term::Paid, Term::Change]);
            amount.filter(is_first).map(|amount| {
                let value = if is_deduction { amount.value.abs() } else { amount.value };
                number(parsed, field, span.part(amount.bytes), value)
            })
        }
        Kind::Date | Kind::DateTime => {
            let date = date::dates(text).into_iter().next().or_else(|| date::unseparated(text));
            Some(day(parsed, field, span, &date.ok_or(Miss::Absent)?)?)
        }
        Kind::Time => time::times(text).first().map(|time| {
            let form = if time.has_seconds { "%H:%M:%S" } else { "%H:%M" };
            Found::new(json!(time.time.strftime(form).to_string()), span.part(time.bytes.clone()))
        }),
        Kind::Currency => {
            currency::code_of(text.trim()).map(|code| Found::new(json!(code), span.clone()))
        }
        Kind::Email => EMAIL.find(text).map(|found| as_printed(found.range())),
        Kind::Phone => PHONE.find(text).map(|found| as_printed(found.range())),
        Kind::Code => code(text).map(as_printed),
        Kind::Text => name(text, field).map(as_printed),
        Kind::Flag => flag(text).map(|flag| Found::new(json!(flag), span.clone())),
        Kind::Choice(options) => {
            choice(text, options).map(|option| Found::new(option.clone(), span.clone()))
        }
    };
    checked(parsed, field, found.ok_or(Miss::Absent)?)
}

/// Returns the value if its OCR confidence is high enough and the schema allows it.
pub(super) fn checked(parsed: &Parsed, field: &Field, found: Found) -> Outcome {
    if parsed.document.confidence(&found.span) < MIN_CONFIDENCE {
        return Err(Miss::illegible(parsed.document.text(&found.span)));
    }
    allowed(field, found)
}

pub(super) fn allowed(field: &Field, found: Found) -> Outcome {
    if field.takes(&found.value) {
        Ok(found)
    } else {
        Err(Miss::Unclear(format!("the page has {}, which the schema does not allow", found.value)))
    }
}

/// A field that is a string gets the number as it is printed.
pub(super) fn number(parsed: &Parsed, field: &Field, span: Span, value: f64) -> Found {
    let value = match field.is_numeric {
        false => json!(parsed.document.text(&span)),
        true if value.fract() == 0.0 => json!(value as i64),
        true => json!(value),
    };
    Found::new(value, span)
}

/// `printed` is a date in the text of `span`.
pub(super) fn day(
    parsed: &Parsed,
    field: &Field,
    span: &Span,
    printed: &date::PrintedDate,
) -> Outcome {
    let text = parsed.document.text(span);
    let (day, note) = parsed.date_order.read(printed, text).map_err(Miss::Unclear)?;
    let mut value = json!(day.to_string());
    if field.kind == Kind::DateTime {
        let row = parsed.document.row_text(parsed.document.cells[span.cell].row);
        let after = row.split_once(&text[printed.bytes.clone()]).map_or("", |(_, after)| after);
        let time = time::times(after).into_iter().next().ok_or(Miss::Absent)?;
        value = json!(day.to_datetime(time.time).to_string());
    }
    Ok(Found { note, ..Found::new(value, span.part(printed.bytes.clone())) })
}

fn code(text: &str) -> Option<Range<usize>> {
    let found = CODE.captures(text)?.get(1)?;
    let code = found.as_str().trim_end_matches(['.', '-', '/']);
    let is_capitals =
        code.chars().all(|c| c.is_ascii_uppercase()) && code.len() == text.trim().len();
    let is_code =
        code.contains(|c: char| c.is_ascii_digit()) || (is_capitals && !Label::of(code).is_known());
    let is_date = date::dates(code).first().is_some_and(|date| date.bytes.len() == code.len());
    let is_cut = text[found.end()..].starts_with([':', ','])
        && text[found.end() + 1..].starts_with(|c: char| c.is_ascii_digit());
    (is_code && !is_date && !is_cut).then_some(found.start()..found.start() + code.len())
}

fn name(text: &str, field: &Field) -> Option<Range<usize>> {
    // A station or a name may stand beside a date or time, which is never part of it.
    let dates = date::dates(text).into_iter().map(|date| date.bytes);
    let times: Vec<_> = dates.chain(time::times(text).into_iter().map(|time| time.bytes)).collect();
    let mut bytes = 0..text.len();
    for time in times {
        if text.get(bytes.start..time.start).is_none_or(|before| compact(before).is_empty()) {
            bytes.start = bytes.start.max(time.end);
        } else {
            bytes.end = bytes.end.min(time.start);
        }
    }
    let is_edge = |c: char| c.is_whitespace() || ",;:|*-·".contains(c);
    let inner = text.get(bytes.clone())?;
    let start = bytes.end - inner.trim_start_matches(is_edge).len();
    let name = inner.trim_matches(is_edge);
    let is_named = field.name().has_any(&[
        Term::Name,
        Term::Place,
        Term::Merchant,
        Term::Customer,
        Term::Passenger,
        Term::Departure,
        Term::Arrival,
    ]);
    let letters = name.chars().filter(|c| c.is_alphabetic()).count();
    let has_substance =
        if is_named { letters * 2 > name.chars().count() } else { !compact(name).is_empty() };
    (has_substance && name.split(' ').count() <= MAX_NAME_WORDS)
        .then_some(start..start + name.len())
}

fn flag(text: &str) -> Option<bool> {
    match compact(text).as_str() {
        "yes" | "true" | "ja" | "oui" | "예" | "네" => Some(true),
        "no" | "false" | "nein" | "non" | "아니오" | "아니요" => Some(false),
        _ => None,
    }
}

/// The one option that the text names, by its spelling or by its meaning.
pub(super) fn choice<'a>(text: &str, options: &'a [Value]) -> Option<&'a Value> {
    let spelled =
        |option: &Value| option.as_str().map_or_else(|| option.to_string(), str::to_owned);
    let options = || options.iter().filter(|option| !option.is_null());
    if let Some(equal) = options().find(|option| compact(&spelled(option)) == compact(text)) {
        return Some(equal);
    }
    let printed = Label::of(text);
    let mut named = options().filter(|option| {
        let meaning = Label::of(&spelled(option));
        // `Visa` matches the option `card`. `Amex` must not match the option `visa`, although the
        // lexicon has one term for both.
        let is_general = matches!(meaning.terms[..], [term] if term.is_called(&spelled(option)));
        let is_spelled = compact(text).contains(&compact(&spelled(option)));
        (is_general || is_spelled) && !meaning.is_empty() && meaning.count_outside(&printed) == 0
    });
    named.next().filter(|_| named.next().is_none())
}
