//! The stretch of the past that a question names, such as "last Tuesday" or "11월에".

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use regex::{Captures, Regex};

use super::{normalized, pattern};

/// The days that may be meant, the likeliest first.
type Days = Vec<Range<Date>>;
type Reader = fn(&Captures<'_>, Date) -> Option<Days>;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH: &str = "january|february|march|april|may|june|july|august|september|october|november|december|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec";
const WEEKDAYS: [[&str; 2]; 7] = [
    ["mon", "월"],
    ["tue", "화"],
    ["wed", "수"],
    ["thu", "목"],
    ["fri", "금"],
    ["sat", "토"],
    ["sun", "일"],
];
const NUMBERS: [&str; 10] = [
    "a an one 한 일 하루",
    "two couple 두 이 이틀",
    "three few 세 삼 사흘 며칠",
    "four 네 사 나흘",
    "five 다섯 오 닷새",
    "six 여섯 엿새",
    "seven 일곱",
    "eight 여덟",
    "nine 아홉",
    "ten 열 열흘",
];
/// A month without a year is looked for in this many years.
const YEARS_BACK: i16 = 10;

/// The more exact forms come first.
static FORMS: LazyLock<Vec<(Regex, Reader)>> = LazyLock::new(|| {
    let year = r"(?:,? (?:of )?(?<year>[12][0-9]{3}|last year|this year))?";
    let day = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?";
    let forms: [(&str, Reader); 14] = [
        (r"(?<year>[12][0-9]{3})[-./] ?(?<month>[0-9]{1,2})[-./] ?(?<day>[0-9]{1,2})", calendar),
        (
            r"(?:(?<year>[12][0-9]{3}|작년|올해|지난해)년? ?)?(?<month>[0-9]{1,2})월(?: ?(?<day>[0-9]{1,2})일)?",
            calendar,
        ),
        (&format!(r"\b{day} (?:of )?(?<month>{MONTH})\b{year}"), calendar),
        (&format!(r"\b(?<month>{MONTH}) (?:the )?{day}\b{year}"), calendar),
        (&format!(r"\b(?<month>{MONTH}),? (?<year>[12][0-9]{{3}})"), calendar),
        (
            &format!(
                r"\b(?:in|during|last|this|since|early|late|mid|of|from)[ -](?<month>{MONTH})\b{year}"
            ),
            calendar,
        ),
        (
            r"(?<past>\blast week(?:'s| on)? |\blast |\bthis past |지난 ?주 ?|저번 ?주 ?|지난 )?(?:\b(?<name>mon|tue|wed|thu|fri|sat|sun)[a-z]{0,3}day\b|(?<korean>[월화수목금토일])요일)",
            weekday,
        ),
        (
            r"\b(?<count>[0-9]{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|few|couple)(?: of)? (?<unit>day|week|month|year)s? (?:ago|back)",
            ago,
        ),
        (
            r"(?<count>[0-9]{1,3}|한|일|두|이|세|삼|네|다섯|여섯) ?(?<unit>일|주일|주|달|개월|년) ?(?:쯤 )?전",
            ago,
        ),
        (r"(?<count>하루|이틀|사흘|나흘|닷새|엿새|열흘|며칠) ?전", ago),
        (r"day before yesterday|그저께|그제|엊그제", |_, today| {
            Some(vec![days(today, -2, 1)?])
        }),
        (r"yesterday|last night|어제|어젯밤|간밤", |_, today| {
            Some(vec![days(today, -1, 1)?])
        }),
        (
            r"(?<which>\blast|\bthis|\bpast|\bover the|\bat the|지지난|지난|저번|이번) ?(?<unit>weekend|week|month|year|주말|주|달|해)|(?<year>작년|올해)|(?<weekend>주말에)",
            recent,
        ),
        (r"\btoday\b|this (?:morning|afternoon)|오늘|아까", |_, today| {
            Some(vec![days(today, 0, 1)?])
        }),
    ];
    forms.into_iter().map(|(source, read)| (pattern(source), read)).collect()
});

/// The days that `text` may mean, the likeliest first.
pub(crate) fn named(text: &str, today: Date) -> Option<Days> {
    let text = normalized(text);
    FORMS.iter().find_map(|(form, read)| {
        let mut days = read(&form.captures(&text)?, today)?;
        days.retain(|days| days.start <= today);
        Some(days)
    })
}

pub(crate) fn is_named(text: &str) -> bool {
    let text = normalized(text);
    FORMS.iter().any(|(form, _)| form.is_match(&text))
}

fn group<'a>(found: &Captures<'a>, name: &str) -> &'a str {
    found.name(name).map_or("", |group| group.as_str())
}

fn days(from: Date, offset: i64, count: i64) -> Option<Range<Date>> {
    let first = from.checked_add(Span::new().try_days(offset).ok()?).ok()?;
    Some(first..first.checked_add(count.days()).ok()?)
}

fn month_of(date: Date) -> Option<Range<Date>> {
    Some(date.first_of_month()..date.last_of_month().tomorrow().ok()?)
}

fn since_monday(date: Date) -> i64 {
    date.weekday().to_monday_zero_offset().into()
}

fn calendar(found: &Captures<'_>, today: Date) -> Option<Days> {
    let month = group(found, "month");
    let by_name = || MONTHS.iter().position(|name| month.starts_with(name)).map(|at| at as i8 + 1);
    let month = month.parse().ok().or_else(by_name)?;
    let years = match group(found, "year") {
        "" => today.year() - YEARS_BACK..=today.year(),
        "last year" | "작년" | "지난해" => today.year() - 1..=today.year() - 1,
        other => other.parse().map_or(today.year()..=today.year(), |year| year..=year),
    };
    let in_year = |year| match group(found, "day").parse() {
        Ok(day) => days(Date::new(year, month, day).ok()?, 0, 1),
        Err(_) => month_of(Date::new(year, month, 1).ok()?),
    };
    Some(years.rev().filter_map(in_year).collect())
}

/// People differ on whether "last Tuesday" may be in this week, so the other one comes second.
fn weekday(found: &Captures<'_>, today: Date) -> Option<Days> {
    let name = [group(found, "name"), group(found, "korean")].concat();
    let day = WEEKDAYS.iter().position(|names| names.contains(&name.as_str()))? as i64;
    let last_week = days(today, day - since_monday(today) - 7, 1)?;
    let latest =
        if day < since_monday(today) { days(last_week.start, 7, 1)? } else { last_week.clone() };
    let past = group(found, "past");
    Some(if past.contains("week") || past.contains('주') {
        vec![last_week]
    } else {
        vec![latest, last_week]
    })
}

/// Weeks and months are counted roughly.
fn ago(found: &Captures<'_>, today: Date) -> Option<Days> {
    let word = group(found, "count");
    let by_name = || NUMBERS.iter().position(|names| names.split(' ').any(|name| name == word));
    let count: i64 = word.parse().ok().or_else(|| Some(by_name()? as i64 + 1))?;
    let (length, margin) = match group(found, "unit") {
        "week" | "주" | "주일" => (7, 4),
        "month" | "달" | "개월" => (30, 15),
        "year" | "년" => (365, 120),
        _ if matches!(word, "few" | "며칠") => (1, 2),
        _ => return Some(vec![days(today, -count, 1)?, days(today, -count - 1, 3)?]),
    };
    Some(vec![days(today, -count * length - margin, 2 * margin + 1)?])
}

fn recent(found: &Captures<'_>, today: Date) -> Option<Days> {
    let which = group(found, "which");
    let back: i64 = match (which, group(found, "year")) {
        ("this" | "이번", _) | (_, "올해") => 0,
        ("지지난", _) => 2,
        _ => 1,
    };
    let monday = -since_monday(today) - 7 * back;
    Some(vec![match [group(found, "unit"), group(found, "weekend")].concat().as_str() {
        "weekend" | "주말" | "주말에" => days(today, monday + 5, 2)?,
        "week" if which == "past" => days(today, -7, 8)?,
        "month" if which == "past" => days(today, -31, 32)?,
        "week" | "주" => days(today, monday, 7)?,
        "month" | "달" => month_of(today.checked_sub(back.months()).ok()?)?,
        _ => {
            let first = today.checked_sub(back.years()).ok()?.first_of_year();
            first..first.last_of_year().tomorrow().ok()?
        }
    }])
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn relative_and_partial_dates_name_their_days() {
        // A Thursday.
        let today = date(2026, 3, 12);
        for (text, first, count) in [
            ("What did I say Yesterday?", date(2026, 3, 11), 1),
            ("그저께 뭐라고 했지", date(2026, 3, 10), 1),
            ("last Tuesday", date(2026, 3, 10), 1),
            ("on Saturday", date(2026, 3, 7), 1),
            ("지난주 화요일에", date(2026, 3, 3), 1),
            ("지난주에", date(2026, 3, 2), 7),
            ("last weekend", date(2026, 3, 7), 2),
            ("지난달에", date(2026, 2, 1), 28),
            ("in November", date(2025, 11, 1), 30),
            ("11월에", date(2025, 11, 1), 30),
            ("작년 3월 4일", date(2025, 3, 4), 1),
            ("on the 4th of March", date(2026, 3, 4), 1),
            ("May 7, 2023", date(2023, 5, 7), 1),
            ("three days ago", date(2026, 3, 9), 1),
            ("2주 전에", date(2026, 2, 22), 9),
        ] {
            let found = named(text, today).map(|days| days[0].clone());
            assert_eq!(found, days(first, 0, count), "{text}");
        }
        assert!(named("You may march on", today).is_none());
    }
}
