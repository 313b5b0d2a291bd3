//! Chooses among the readings of a date such as `03/04/18`.

use jiff::civil::{Date, Weekday};

use super::date::{Order, PrintedDate};
use super::pattern;
use crate::text::is_cjk;

/// A printed date is seldom more than this many years ahead, so `25/12/38` is not read as 2038.
const YEARS_AHEAD: i16 = 5;

pattern!(LEGEND = r"(?i)\b(dd[-/.]mm|mm[-/.]dd|yy[-/.]mm)[-/.](?:yy|dd)");
pattern!(
    UNITED_STATES = r"(?x) \bUSA\b | United\ States | [a-zA-Z],?\ ?
    (?-u:\b)(?:A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY])
    ,?\ [0-9]{5}\b | \([2-9][0-9]{2}\)\ ?[2-9][0-9]{2}-[0-9]{4}\b"
);
pattern!(
    DAY_FIRST_COUNTRIES = r"(?xi) [£€₹] | (?:\b|[0-9])(?:RM|MYR|Rp|SGD|AUD|NZD|GBP|EUR|CHF|INR)(?:\b|[0-9])
    | sdn\W*bhd | pty\W*ltd | pte\W*ltd
    | \b(?:VAT|MwSt|TVA|IVA|GmbH|ABN|Jalan|Malaysia|Selangor|Singapore|Australia|United\ Kingdom)\b"
);
pattern!(
    WEEKDAY = r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?\b|\(([월화수목금토일])\)"
);

const UNITED_STATES_ZONES: &str = "New_York Chicago Denver Los_Angeles Phoenix Anchorage Detroit \
    Boise Honolulu Juneau Adak Menominee Sitka Nome Yakutat Metlakatla Puerto_Rico Guam Manila \
    US Indiana Kentucky North_Dakota Indianapolis Louisville EST5EDT CST6CDT MST7MDT PST8PDT";
const YEAR_FIRST_ZONES: &str =
    "Seoul ROK Tokyo Japan Shanghai PRC Urumqi Taipei ROC Ulaanbaatar Budapest Vilnius";
/// UTC is no region, and Canada writes dates in every order.
const ZONES_WITHOUT_AN_ORDER: &str = "Etc Canada Toronto Montreal Vancouver Edmonton Winnipeg \
    Halifax Regina St_Johns Moncton";

/// Where and when the reader is.
#[derive(Debug, Clone)]
pub struct Locale {
    /// The time zone's IANA name.
    pub timezone: Option<String>,
    /// Today's date there.
    pub today: Date,
}

impl Locale {
    fn order(&self) -> Option<Order> {
        let zone = self.timezone.as_deref()?;
        let is_in =
            |names: &str| zone.split('/').any(|part| names.split(' ').any(|name| name == part));
        if is_in(UNITED_STATES_ZONES) {
            Some(Order::MonthFirst)
        } else if is_in(YEAR_FIRST_ZONES) {
            Some(Order::YearFirst)
        } else {
            (zone.contains('/') && !is_in(ZONES_WITHOUT_AN_ORDER)).then_some(Order::DayFirst)
        }
    }
}

/// The hints at one document's date order, each with its reason. The strongest comes first.
pub(crate) struct DateOrder {
    signs: Vec<(Order, String)>,
    latest_year: i16,
}

pub(crate) fn is_from_united_states(text: &str) -> bool {
    UNITED_STATES.is_match(text)
}

impl DateOrder {
    pub(crate) fn new<'a>(
        text: &str,
        dates: impl Iterator<Item = &'a PrintedDate>,
        locale: &Locale,
    ) -> Self {
        let mut order = Self { signs: Vec::new(), latest_year: locale.today.year() + YEARS_AHEAD };
        let legend =
            LEGEND.captures(text).map(|found| match found[1][..1].to_lowercase().as_str() {
                "d" => Order::DayFirst,
                "m" => Order::MonthFirst,
                _ => Order::YearFirst,
            });
        let mut proven = Vec::new();
        let mut has_dots = false;
        for date in dates.filter(|date| date.mark.is_some()) {
            has_dots |= date.mark == Some('.');
            if let [(only, _)] = &order.plausible(date)[..] {
                proven.push(*only);
            }
        }
        proven.dedup();
        let is_east_asian = text.chars().filter(|&c| is_cjk(c)).count() * 8 > text.chars().count();
        let is_american = is_from_united_states(text);
        let is_day_first = DAY_FIRST_COUNTRIES.is_match(text);
        let origin = "where the page comes from";
        let zone = format!("the time zone {}", locale.timezone.as_deref().unwrap_or_default());
        let signs = [
            (legend, "the pattern that the page prints"),
            (proven.first().copied().filter(|_| proven.len() == 1), "the page's other dates"),
            ((is_east_asian && !is_day_first).then_some(Order::YearFirst), origin),
            ((is_american && !is_day_first).then_some(Order::MonthFirst), origin),
            ((is_day_first && !is_american).then_some(Order::DayFirst), origin),
            ((has_dots && !is_east_asian).then_some(Order::DayFirst), "its dots"),
            (locale.order(), &zone),
        ];
        order
            .signs
            .extend(signs.iter().filter_map(|(sign, why)| Some(((*sign)?, (*why).to_owned()))));
        order
    }

    fn plausible(&self, date: &PrintedDate) -> Vec<(Order, Date)> {
        let mut readings = date.readings.clone();
        readings.retain(|(_, day)| date.mark.is_none() || day.year() <= self.latest_year);
        if readings.is_empty() && date.bytes.len() > 8 { date.readings.clone() } else { readings }
    }

    /// The day, with a note if there was a choice. `cell` is the text that the date stands in.
    pub(crate) fn read(
        &self,
        date: &PrintedDate,
        cell: &str,
    ) -> Result<(Date, Option<String>), String> {
        let printed = &cell[date.bytes.clone()];
        let readings = self.plausible(date);
        let Some(&(_, first)) = readings.first() else {
            return Err(format!("{printed} is no likely date"));
        };
        if readings.iter().all(|&(_, day)| day == first) {
            return Ok((first, None));
        }
        let on_weekday = readings.iter().filter(|(_, day)| Some(day.weekday()) == weekday(cell));
        let by_weekday = match on_weekday.collect::<Vec<_>>()[..] {
            [&(_, day)] => Some((day, "its weekday")),
            _ => None,
        };
        let in_order = |wanted| readings.iter().find(|(order, _)| *order == wanted);
        let by_sign = self.signs.iter().find_map(|(order, why)| {
            // Where the year comes first, the month comes before the day.
            let in_place = || in_order(Order::MonthFirst).filter(|_| *order == Order::YearFirst);
            Some((in_order(*order).or_else(in_place)?.1, why.as_str()))
        });
        let spelled = |day: Date| day.strftime("%-d %B %Y").to_string();
        match by_weekday.or(by_sign) {
            Some((day, why)) => {
                Ok((day, Some(format!("{printed} was read as {}, going by {why}", spelled(day)))))
            }
            None => {
                let days: Vec<String> = readings.iter().map(|&(_, day)| spelled(day)).collect();
                Err(format!("{printed} may be {}; set `timezone` to its region", days.join(" or ")))
            }
        }
    }
}

fn weekday(text: &str) -> Option<Weekday> {
    let found = WEEKDAY.captures(text)?;
    let name = found.get(1).or(found.get(2))?.as_str().to_lowercase();
    let names = "mon tue wed thu fri sat sun 월 화 수 목 금 토 일";
    let index = names.split(' ').position(|known| known == name)?;
    Weekday::from_monday_zero_offset((index % 7) as i8).ok()
}
