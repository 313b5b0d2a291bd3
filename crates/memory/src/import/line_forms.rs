//! How KakaoTalk and WhatsApp begin a message in a text export, on each platform.

use std::io::BufRead;
use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use regex::{Captures, Regex};

use super::types::invalid;
use crate::error::Result;

pub(super) const KAKAOTALK: &str = "KakaoTalk";
const WHATSAPP: &str = "WhatsApp";
/// The first message comes after a header of a few lines.
const HEADER_LINES: usize = 40;

const YEAR_FIRST: &str =
    r"(?<y>[0-9]{4})(?:년|[./-]) ?(?<m>[0-9]{1,2})(?:월|[./-]) ?(?<d>[0-9]{1,2})[일.]?";
const NAMED_MONTH: &str = r"(?:(?<before>[0-9]{1,2}) )?(?<month>[A-Z][a-z]{2})[a-z]*\.?(?: (?<after>[0-9]{1,2}))?,? (?<its_year>[0-9]{4})";
const YEAR_LAST: &str =
    r"(?<first>[0-9]{1,2})[./-](?<second>[0-9]{1,2})[./-](?<year>[0-9]{4}|[0-9]{2})";
const TIME: &str = r"(?:(?<half>오전|오후|上午|下午|午前|午後|[AP]M)\s?)?(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})(?:[:.](?<sec>[0-9]{2}))?(?:\s?(?<latin>[AaPp])\.?\s?[Mm]\.?)?";
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub(super) struct Form {
    pub(super) product: &'static str,
    /// A line that opens a message has a `name` and a `text`. One without them is a notice.
    pub(super) line: Regex,
}

fn expanded(source: &str) -> Regex {
    let date = format!("(?:{YEAR_FIRST}|{NAMED_MONTH}|{YEAR_LAST})");
    Regex::new(&source.replace("DATE", &date).replace("TIME", TIME))
        .expect("the patterns are constants")
}

static FORMS: LazyLock<[Form; 4]> = LazyLock::new(|| {
    [
        // Windows, where a rule between the days has the date.
        (KAKAOTALK, r"^(?:-{5,} (?:[A-Za-z]+day, )?DATE.*-{5,}|\[(?<name>.+?)\] \[TIME\] ?(?<text>.*))$"),
        // Android and iOS.
        (KAKAOTALK, r"^(?:[A-Za-z]+day, )?DATE(?: .요일|,? (?:at )?TIME(?:, (?<name>.+?) : ?(?<text>.*)|[,:] .*)?)?$"),
        // Android, and then iOS.
        (WHATSAPP, r"^DATE,? TIME - (?:(?<name>[^:]+): ?(?<text>.*)|.*)$"),
        (WHATSAPP, r"^\u{200e}?\[DATE,? TIME\] (?:(?<name>[^:]+): ?(?<text>.*)|.*)$"),
    ]
    .map(|(product, source)| Form { product, line: expanded(source) })
});

impl Form {
    pub(super) fn of(head: &str) -> Option<&'static Self> {
        let opens_message = |form: &Self, line: &str| {
            form.line.captures(line).is_some_and(|found| found.name("name").is_some())
        };
        head.lines()
            .take(HEADER_LINES)
            .find_map(|line| FORMS.iter().find(|form| opens_message(form, line)))
    }

    /// Tells `01/02/2025` from a date that can be read only one way, or from the order of the days.
    pub(super) fn is_day_first(&self, text: &mut dyn BufRead) -> Result<bool> {
        let mut latest = [Date::MIN; 2];
        let mut steps_back = [0; 2];
        let mut example = None;
        for line in text.lines() {
            let line = line.map_err(invalid)?;
            let Some(found) = self.line.captures(&line).filter(|it| it.name("hour").is_some())
            else {
                continue;
            };
            let dates = match [true, false].map(|is_day_first| date(&found, is_day_first)) {
                [Some(day_first), Some(month_first)] => [day_first, month_first],
                [None, None] => continue,
                [day_first, _] => return Ok(day_first.is_some()),
            };
            if found.name("first").is_none() {
                return Ok(true);
            }
            example = example.or((dates[0] != dates[1]).then_some(dates));
            for way in 0..2 {
                steps_back[way] +=
                    u32::from(dates[way] < std::mem::replace(&mut latest[way], dates[way]));
            }
        }
        match example.filter(|_| steps_back[0] == steps_back[1]) {
            Some([one, other]) => Err(invalid(format!(
                "its dates can be read in two ways, such as {one} or {other}; say whether the day or the month comes first"
            ))),
            None => Ok(steps_back[0] <= steps_back[1]),
        }
    }
}

fn number<T: std::str::FromStr>(found: &Captures<'_>, names: &[&str]) -> Option<T> {
    names.iter().find_map(|name| found.name(name))?.as_str().parse().ok()
}

pub(super) fn date(found: &Captures<'_>, is_day_first: bool) -> Option<Date> {
    let [day, month] = if is_day_first { ["first", "second"] } else { ["second", "first"] };
    let year: i16 = number(found, &["y", "its_year", "year"])?;
    let by_name = || {
        MONTHS.iter().position(|name| found.name("month").is_some_and(|it| it.as_str() == *name))
    };
    let month = number(found, &["m", month]).or_else(|| Some(by_name()? as i8 + 1))?;
    let day = number(found, &["d", "before", "after", day])?;
    Date::new(if year < 100 { year + 2000 } else { year }, month, day).ok()
}

pub(super) fn time(found: &Captures<'_>) -> Option<Time> {
    let hour: i8 = number(found, &["hour"])?;
    let hour = match found.name("half").or(found.name("latin")).map(|half| half.as_str()) {
        Some("오후" | "下午" | "午後" | "PM" | "P" | "p") => hour % 12 + 12,
        Some(_) => hour % 12,
        None => hour,
    };
    Time::new(hour, number(found, &["minute"])?, number(found, &["sec"]).unwrap_or(0), 0).ok()
}
