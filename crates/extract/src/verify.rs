//! Looks for a model's values in the sources.

use std::collections::HashMap;

use jiff::civil::Date;
use serde_json::Value;

use crate::document::Span;
use crate::evidence::{Evidence, child_path};
use crate::field::{Kind, Node, Shape};
use crate::find::{self, Parsed};
use crate::text::{compact, folded};
use crate::value::amount::{Notation, amounts};
use crate::value::{currency, date, time};
use crate::{Locale, Schema, Source};

/// A string with more words is the model's own wording and not a name, so it need not be in the
/// sources.
const MAX_NAME_WORDS: usize = 8;
/// Bounds the total work, since each search reads all of the sources.
const MAX_SEARCHED_BYTES: usize = 500_000_000;

/// Where a model's values are printed.
#[derive(Debug, Default)]
pub struct Verified {
    /// One for each number, string, boolean and null.
    pub evidence: Vec<Evidence>,
    /// The numbers, dates and names that are not in the sources, each with its path.
    pub unfounded: Vec<(String, Value)>,
}

/// Finds each of the values in `value`, which satisfies `schema`.
pub fn verify(schema: &Schema, value: &Value, sources: &[Source], locale: &Locale) -> Verified {
    let indexes = sources.iter().map(|source| Index::new(Parsed::new(source, locale))).collect();
    let mut verifier =
        Verifier { indexes, bytes_left: MAX_SEARCHED_BYTES, verified: Verified::default() };
    verifier.walk(value, Some(&Node::of(schema.source())), "", false);
    verifier.verified
}

/// The amounts and dates in a model's answer that are nowhere in `given`. Small whole numbers are
/// passed over, since they count what a picture shows.
pub fn unfounded_figures(answer: &str, given: &str, locale: &Locale) -> Vec<String> {
    let source = Source { file: None, pages: vec![damda_core::PageText::from_plain(given)] };
    let index = Index::new(Parsed::new(&source, locale));
    let figures = amounts(answer, Notation::default()).into_iter().filter(|amount| {
        let is_figure = amount.decimals > 0 || amount.mark.is_some() || amount.value > 99.0;
        let digits = amount.value.abs().to_string();
        let is_among_digits = amount.mark.is_none()
            && given.split(|c: char| !c.is_ascii_digit()).any(|run| run == digits);
        is_figure && !is_among_digits && !index.numbers.contains_key(&key(amount.value))
    });
    let dates = date::dates(answer).into_iter();
    let dates =
        dates.filter(|date| date.readings.iter().all(|(_, day)| !index.days.contains_key(day)));
    let places = figures.map(|amount| amount.bytes).chain(dates.map(|date| date.bytes));
    places.map(|bytes| answer[bytes].to_owned()).collect()
}

/// The first place of each value in one source.
struct Index {
    parsed: Parsed,
    numbers: HashMap<i64, Span>,
    days: HashMap<Date, Span>,
    /// All its letters and digits, and the place in that at which each cell begins.
    letters: String,
    starts: Vec<usize>,
}

/// Ignores the sign, because a discount may be printed with or without one.
fn key(number: f64) -> i64 {
    (number.abs() * 1e4).round() as i64
}

impl Index {
    fn new(parsed: Parsed) -> Self {
        let mut numbers = HashMap::new();
        let mut days = HashMap::new();
        let mut letters = String::new();
        let mut starts = Vec::new();
        for (cell, text) in parsed.document.cells.iter().map(|cell| cell.text()).enumerate() {
            for amount in amounts(text, parsed.notation) {
                numbers.entry(key(amount.value)).or_insert(Span { cell, bytes: amount.bytes });
            }
            starts.push(letters.len());
            letters.push_str(&compact(text));
        }
        for (cell, printed) in &parsed.dates {
            for day in parsed.days_meant(*cell, printed) {
                days.entry(day).or_insert(Span { cell: *cell, bytes: printed.bytes.clone() });
            }
        }
        Self { parsed, numbers, days, letters, starts }
    }

    fn place_of(&self, value: &Value) -> Option<Span> {
        let text = match value {
            Value::Number(number) => return self.numbers.get(&key(number.as_f64()?)).cloned(),
            Value::String(text) => text.trim(),
            _ => return None,
        };
        let document = &self.parsed.document;
        let in_cell = |holds: &dyn Fn(&str) -> bool| {
            document
                .cells
                .iter()
                .position(|cell| holds(cell.text()))
                .map(|cell| document.whole(cell))
        };
        if let Some(day) = text.get(..10).and_then(|day| day.parse::<Date>().ok()) {
            return self.days.get(&day).cloned();
        }
        if let [time] = &time::times(text)[..]
            && time.bytes.len() == text.len()
        {
            return in_cell(&|cell| {
                time::times(cell).iter().any(|other| {
                    other.time.strftime("%R").to_string() == time.time.strftime("%R").to_string()
                })
            });
        }
        if let [amount] = &amounts(text, self.parsed.notation)[..]
            && amount.bytes.len() == text.len()
            && (amount.decimals > 0 || amount.is_grouped || amount.mark.is_some())
        {
            return self.numbers.get(&key(amount.value)).cloned();
        }
        let wanted = compact(text);
        let is_marked = |cell: &str| {
            let marks =
                amounts(cell, self.parsed.notation).into_iter().filter_map(|amount| amount.mark);
            marks.into_iter().any(|mark| mark == text || currency::code_of(&mark) == Some(text))
        };
        if wanted.len() < 6 {
            // A short text occurs inside many longer words, so it must match a whole word.
            let has_word = |cell: &str| {
                !wanted.is_empty()
                    && (compact(cell) == wanted
                        || folded(cell)
                            .split([' ', ':', ',', '(', ')'])
                            .any(|word| compact(word) == wanted))
            };
            return in_cell(&|cell| has_word(cell) || is_marked(cell));
        }
        let is_digit = |c: char| c.is_ascii_digit();
        self.letters.match_indices(&wanted).find_map(|(at, _)| {
            let cell = self.starts.partition_point(|&start| start <= at) - 1;
            // Part of a longer number is another number.
            let is_cut = wanted.chars().all(is_digit)
                && !document.cells[cell]
                    .text()
                    .split(|c: char| !is_digit(c) && c != '-')
                    .any(|run| compact(run) == wanted)
                && compact(document.cells[cell].text()) != wanted
                && !document.cells[cell].text().contains(&format!(" {text}"));
            (!is_cut).then(|| document.whole(cell))
        })
    }
}

struct Verifier {
    indexes: Vec<Index>,
    bytes_left: usize,
    verified: Verified,
}

impl Verifier {
    fn walk(&mut self, value: &Value, node: Option<&Node>, path: &str, is_in_list: bool) {
        match (value, node.map(|node| &node.shape)) {
            (Value::Object(fields), shape) => {
                for (name, inner) in fields {
                    let node = match shape {
                        Some(Shape::Object(known)) => known.iter().find(|(key, ..)| key == name),
                        _ => None,
                    };
                    self.walk(
                        inner,
                        node.map(|(.., node)| node),
                        &child_path(path, name),
                        is_in_list,
                    );
                }
            }
            (Value::Array(items), shape) => {
                let node = if let Some(Shape::List(item)) = shape { Some(&**item) } else { None };
                for (index, item) in items.iter().enumerate() {
                    self.walk(item, node, &format!("{path}/{index}"), true);
                }
            }
            _ => self.single(value, node, path, is_in_list),
        }
    }

    fn single(&mut self, value: &Value, node: Option<&Node>, path: &str, is_in_list: bool) {
        let evidence = self.indexes.iter().find_map(|index| {
            let cost = if value.is_string() { index.letters.len() * 8 } else { 0 };
            self.bytes_left = self.bytes_left.checked_sub(cost)?;
            // Among equal amounts, the one under the field's own label is the source.
            let own = node
                .filter(|_| !is_in_list)
                .and_then(|node| find::find(&index.parsed, &node.field).ok());
            let is_equal = |found: &find::Found| {
                found.value == *value
                    || found.value.as_f64().is_some_and(|number| Some(number) == value.as_f64())
            };
            let span =
                own.filter(is_equal).map(|found| found.span).or_else(|| index.place_of(value))?;
            Some(Evidence::at(path, &index.parsed.document, &span))
        });
        let is_given = node.is_some_and(|node| {
            matches!(node.shape, Shape::Constant(_)) || matches!(node.field.kind, Kind::Choice(_))
        });
        let is_fact = match value {
            Value::String(text) => (1..=MAX_NAME_WORDS).contains(&text.split_whitespace().count()),
            other => other.is_number(),
        };
        if evidence.is_none() && is_fact && !is_given {
            self.verified.unfounded.push((path.to_owned(), value.clone()));
        }
        self.verified.evidence.push(evidence.unwrap_or_else(|| Evidence::missing(path)));
    }
}
