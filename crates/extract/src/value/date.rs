//! Dates as they are printed: `2026년 3월 4일`, `04 MAR 18`, `03/04/2018`.

use std::ops::Range;

use jiff::civil::Date;

use super::pattern;
use crate::text::folded;

/// In English, German, French, Spanish, Italian, Dutch, Malay and Indonesian.
const MONTHS: [&str; 12] = [
    "january januar janvier enero gennaio januari",
    "february februar fevrier febrero febbraio februari",
    "march marz mars marzo maart maret mac mrz",
    "april avril abril aprile",
    "may mai mayo maggio mei",
    "june juni juin junio giugno",
    "july juli juillet julio luglio julai",
    "august aout agosto augustus agustus ogos",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember decembre diciembre dicembre desember disember",
];

pattern!(
    PRINTED = r"(?xi)
      (?<cjk_year>[0-9]{4}|[0-9]{2}) \ ?[년年]\ ? (?<cjk_month>[0-9]{1,2}) \ ?[월月]\ ? (?<cjk_day>[0-9]{1,2}) (?:\ ?[일日])?
    | (?<first>[0-9]{4}|[0-9]{1,2}) \ ?(?<mark>[-/.])\ ? (?<second>[0-9]{1,2}) \ ?(?<mark_again>[-/.])\ ?
        (?<third>[0-9]+)
    | (?<day>[0-9]{1,2}) (?:st|nd|rd|th|er|\.)? (?:\ of|\ de)? [-/\ ]{0,3} (?<month>[a-zäéû]{3,10}) \.?
        (?:\ de)? [-/,'\ ]{0,3} (?<year>[0-9]+)
    | (?<month_first>[a-z]{3,9}) \.?[-/\ ]? (?<day_second>[0-9]{1,2}) (?:st|nd|rd|th)? [-/,'\ ]{1,3}
        (?<year_last>[0-9]+)"
);
pattern!(EIGHT_DIGITS = r"^\W*((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])\b");

/// The order of a date's three numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "`Order::Day` would not say what of the day")]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
    YearFirst,
}

/// One date in a text.
#[derive(Debug, Clone)]
pub(crate) struct PrintedDate {
    pub(crate) bytes: Range<usize>,
    /// Each day that it may stand for; at least one.
    pub(crate) readings: Vec<(Order, Date)>,
    /// The separator, if it is all figures and does not begin with a whole year.
    pub(crate) mark: Option<char>,
}

pub(crate) fn dates(text: &str) -> Vec<PrintedDate> {
    let mut dates = Vec::new();
    let mut from = 0;
    while let Some(found) = PRINTED.captures_at(text, from) {
        let Some(whole) = found.get(0) else { break };
        match date_in(text, &found, whole.start()) {
            Some(date) => {
                from = date.bytes.end;
                dates.push(date);
            }
            None => from = text.ceil_char_boundary(whole.start() + 1),
        }
    }
    dates
}

/// `20260304` is a date only where a label says so.
pub(crate) fn unseparated(text: &str) -> Option<PrintedDate> {
    let found = EIGHT_DIGITS.captures(text)?;
    let date = day_of(&found[1], &found[2], &found[3])?;
    let bytes = found.get(1)?.start()..found.get(3)?.end();
    Some(PrintedDate { bytes, readings: vec![(Order::YearFirst, date)], mark: None })
}

fn date_in(text: &str, found: &regex::Captures<'_>, start: usize) -> Option<PrintedDate> {
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let mut end = found.get(0)?.end();
    let before = &text[..start];
    let is_digit = |c: char| c.is_ascii_digit();
    if before.strip_suffix(['-', '/', '.']).unwrap_or(before).ends_with(is_digit) {
        return None;
    }
    // OCR may drop the space before the time, as in `04/03/201814:22`.
    let mut last_number = |name: &str| {
        let digits = part(name)?;
        let hour = match (text[end..].starts_with(':'), digits.len()) {
            (true, 1 | 2) => return None,
            (true, 3 | 5) => 1,
            (true, 4 | 6) if text[end + 1..].starts_with(is_digit) => 2,
            _ => 0,
        };
        end -= hour;
        Some(&digits[..digits.len() - hour])
    };
    let mut mark = None;
    let readings = if let Some(year) = part("cjk_year") {
        vec![(Order::YearFirst, day_of(year, part("cjk_month")?, part("cjk_day")?))]
    } else if let Some(month) = part("month") {
        vec![(Order::DayFirst, named(last_number("year")?, month, part("day")?))]
    } else if let Some(month) = part("month_first") {
        vec![(Order::MonthFirst, named(last_number("year_last")?, month, part("day_second")?))]
    } else {
        let first = part("first")?;
        let second = part("second")?;
        let third = last_number("third")?;
        let goes_on =
            text[end..].strip_prefix(part("mark")?).is_some_and(|rest| rest.starts_with(is_digit));
        let is_version = part("mark")? == "." && first.len() + second.len() + third.len() < 6;
        // A date has the same spacing at both of its marks, and stands apart from a code's letters.
        let between =
            |from: &str, to: &str| Some(&text[found.name(from)?.end()..found.name(to)?.start()]);
        let is_uneven =
            between("first", "second")?.len().abs_diff(between("second", "third")?.len()) > 1;
        let is_code = before.ends_with(|c: char| c.is_ascii_uppercase())
            && first.len() < 4
            && third.len() < 4
            && !before.to_lowercase().ends_with("date");
        if part("mark") != part("mark_again") || goes_on || is_version || is_uneven || is_code {
            return None;
        }
        mark = part("mark")?.chars().next().filter(|_| first.len() < 4);
        vec![
            (Order::DayFirst, day_of(third, second, first)),
            (Order::MonthFirst, day_of(third, first, second)),
            (Order::YearFirst, day_of(first, second, third)),
        ]
    };
    let readings: Vec<_> =
        readings.into_iter().filter_map(|(order, day)| Some((order, day?))).collect();
    (!readings.is_empty()).then_some(PrintedDate { bytes: start..end, readings, mark })
}

fn named(year: &str, month: &str, day: &str) -> Option<Date> {
    let month = folded(month);
    let is_named = |names: &&str| names.split(' ').any(|name| name.starts_with(&month));
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| is_named(names));
    let (number, _) = months.next().filter(|_| months.next().is_none())?;
    day_of(year, &format!("{number}"), day)
}

fn day_of(year: &str, month: &str, day: &str) -> Option<Date> {
    let number: i16 = year.parse().ok()?;
    let year = match year.len() {
        2 if number < 70 => 2000 + number,
        2 => 1900 + number,
        4 if (1900..2100).contains(&number) => number,
        _ => return None,
    };
    Date::new(year, month.parse().ok()?, day.parse().ok().filter(|_| day.len() <= 2)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(text: &str) -> Vec<String> {
        dates(text).iter().flat_map(|date| &date.readings).map(|(_, day)| day.to_string()).collect()
    }

    #[test]
    fn dates_are_read_as_they_are_printed() {
        let printed = [
            "2018년 3월 4일",
            "2018年3月4日",
            "2018. 3. 4.",
            "2018-03-0414:22",
            "Date:04 MAR 18 14:22",
            "04MAR2018",
            "04-Mar-2018",
            "Sunday, March 4th, 2018",
            "the 4th of March 2018",
            "4. März 2018",
        ];
        for text in printed {
            assert_eq!(readings(text), ["2018-03-04"], "{text}");
        }
        assert_eq!(readings("03/04/2018"), ["2018-04-03", "2018-03-04"]);
        assert_eq!(readings("25/12/20188:13:39 PM"), ["2018-12-25"]);
    }

    #[test]
    fn numbers_that_only_look_like_dates_are_none() {
        for text in [
            "02-555-1234",
            "120-11-12345",
            "31/02/2018",
            "0197-01-20",
            "10.1.12.3",
            "1.2.10",
            "4 Mar 14:22",
        ] {
            assert_eq!(readings(text), [""; 0], "{text}");
        }
    }
}
