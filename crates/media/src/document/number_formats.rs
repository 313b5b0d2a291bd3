//! Shows a number by its cell's format: `0.045` is `4.5%`, and `1.5625` is `37:30`.

use std::collections::HashMap;
use std::ops::Range;

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use super::context::Context;
use super::model::{Style, Text};

const DATE: &str = "yyyy-mm-dd";

pub(super) struct NumberFormats {
    /// The workbook's own codes, by their ids.
    pub(super) codes: HashMap<u32, String>,
    /// `None` for a code that is not understood.
    parsed: HashMap<String, Option<NumberFormat>>,
    options: FormatOptions,
}

impl NumberFormats {
    pub(super) fn new(counts_from_1904: bool) -> Self {
        let date_system =
            if counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        Self { codes: HashMap::new(), parsed: HashMap::new(), options }
    }

    pub(super) fn by_id(
        &mut self,
        number: f64,
        id: u32,
        style: Style,
        context: &mut Context,
    ) -> Text {
        let code = self.codes.get(&id).map_or_else(|| built_in(id), String::as_str).to_owned();
        match self.by_code(number, &code) {
            Some(shown) if shown.is_empty() => {
                Text::styled(&general(number), Style { is_hidden: true, ..style })
            }
            Some(shown) => Text::styled(&shown, style),
            None => {
                context.loss(format!("numbers in the format {code} are given without it"));
                Text::styled(&general(number), style)
            }
        }
    }

    pub(super) fn by_code(&mut self, number: f64, code: &str) -> Option<String> {
        if code.eq_ignore_ascii_case("General") || code == "@" || code.is_empty() {
            return Some(general(number));
        }
        let mut spelled = String::new();
        let mut done = 0;
        for month in late_months(code) {
            let name = self.by_code(number, &code[month.clone()])?;
            spelled.extend([&code[done..month.start], "\"", &name, "\""]);
            done = month.end;
        }
        let code = &(spelled + &code[done..]);
        if !self.parsed.contains_key(code) {
            // The library does not know East Asian codes for the weekday and the era.
            let known = code.replace("aaaa", "dddd").replace("aaa", "ddd").replace("ggge", "yyyy");
            self.parsed.insert(code.to_owned(), NumberFormat::parse(&known).ok());
        }
        let format = self.parsed.get(code)?.as_ref()?;
        let shown = format.try_format(number, &self.options).ok()?;
        let is_lost = shown.trim().is_empty() && format.is_date_format();
        (!is_lost).then(|| shown.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// The months that follow an hour, as in `h:mm dd/mm`. The library would take them for minutes.
fn late_months(code: &str) -> Vec<Range<usize>> {
    let lower = code.to_ascii_lowercase().replace("am/pm", "     ");
    let mut fields: Vec<(char, Range<usize>)> = Vec::new();
    let mut characters = lower.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, fields.last_mut()) {
            ('"', _) => _ = characters.find(|(_, next)| *next == '"'),
            ('[', _) if !lower[at..].starts_with("[h") => {
                _ = characters.find(|(_, next)| *next == ']');
            }
            ('\\' | '_' | '*', _) => _ = characters.next(),
            (_, Some((last, bytes))) if *last == character && bytes.end == at => bytes.end += 1,
            ('y' | 'm' | 'd' | 'h' | 's' | ';', _) => fields.push((character, at..at + 1)),
            _ => {}
        }
    }
    let letter = |index: usize| fields.get(index).map(|(letter, _)| *letter);
    let first_hour = fields.iter().position(|(letter, _)| *letter == 'h').unwrap_or(fields.len());
    let months = (first_hour + 1..fields.len()).filter(|&index| {
        let is_minute = letter(index - 1) == Some('h') || letter(index + 1) == Some('s');
        letter(index) == Some('m') && (fields[index].1.len() > 2 || !is_minute)
    });
    months.map(|index| fields[index].1.clone()).collect()
}

/// Spreadsheets keep 15 digits, which hides binary noise such as 0.30000000000000004.
fn general(number: f64) -> String {
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    let is_plain = rounded == 0.0 || (1e-9..1e21).contains(&rounded.abs());
    if is_plain { rounded.to_string() } else { format!("{rounded:E}") }
}

/// Some of these follow the reader's region. Such dates are written in the one order that nobody
/// misreads, and such amounts without a currency (ECMA-376, part 1, 18.8.30).
fn built_in(id: u32) -> &'static str {
    match id {
        14 | 27..=31 | 36 | 50..=54 | 57 | 58 | 71..=74 | 81 => DATE,
        22 | 77 => "yyyy-mm-dd h:mm",
        32..=35 | 55 | 56 | 75 | 76 => "h:mm:ss",
        5 | 6 | 41 | 42 => "#,##0;(#,##0)",
        7 | 8 | 43 | 44 => "#,##0.00;(#,##0.00)",
        47 => "mm:ss.0",
        _ => ssfmt::format_code_from_id(id).unwrap_or("General"),
    }
}
