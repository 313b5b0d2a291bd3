//! Times of day as they are printed.

use std::ops::Range;

use jiff::civil::Time;

use super::pattern;

pattern!(
    CLOCK = r"(?xi)
    (?<korean>오전|오후)?\ ?
    (?: (?<hour>[0-9]{1,2}) (?:\ ?[:：]\ ?|시\ ?) (?<minute>[0-5][0-9]) 분? (?:[:：](?<second>[0-5][0-9]))?
        (?:\ ?(?<half>[ap])\.?m\b\.?)?
      | (?<bare_hour>[0-9]{1,2}) (?:\.(?<dotted>[0-5][0-9]))? \ ?(?<bare_half>[ap])m\b )"
);

pub(crate) struct PrintedTime {
    pub(crate) time: Time,
    pub(crate) has_seconds: bool,
    pub(crate) bytes: Range<usize>,
}

pub(crate) fn times(text: &str) -> Vec<PrintedTime> {
    let read = |found: regex::Captures<'_>| {
        let text_of = |names: &[&str]| names.iter().find_map(|name| found.name(name));
        let number = |names: &[&str]| text_of(names)?.as_str().parse::<i8>().ok();
        let hour = number(&["hour", "bare_hour"])?;
        let half =
            text_of(&["half", "bare_half", "korean"]).map(|half| half.as_str().to_lowercase());
        let hour = match half.as_deref() {
            Some("p" | "오후") if hour < 12 => hour + 12,
            Some("a" | "오전") if hour == 12 => 0,
            _ => hour,
        };
        let second = number(&["second"]);
        let minute = number(&["minute", "dotted"]).unwrap_or(0);
        let bytes = text_of(&["korean", "hour", "bare_hour"])?.start()..found.get(0)?.end();
        // In `No 1:25.00`, the colon ends a label.
        let after = text[bytes.end..].trim_start_matches(['.', ',']);
        if second.is_none() && after.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let time = Time::new(hour, minute, second.unwrap_or(0), 0).ok()?;
        Some(PrintedTime { time, has_seconds: second.is_some(), bytes })
    };
    CLOCK.captures_iter(text).filter_map(read).collect()
}
