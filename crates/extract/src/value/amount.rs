//! Numbers as they are printed: `12,500원`, `1.234,56`, `RM 9.00`, `(5.00)`.

use std::ops::Range;

use super::{currency, date, pattern, time};

pattern!(
    FIGURES = r"(?x)
      [0-9]{1,3} (?:[\ \u{a0}\u{202f}][0-9]{3})+ ,[0-9]{2}\b
    | [0-9]+ (?: [.,'’][0-9]+ | [.,]\ [0-9]{2,3}(?-u:\b) | \ [.,][0-9]{2,3}(?-u:\b) )*
    | \.[0-9]{2} (?: [.,][0-9]+ )* \b"
);
pattern!(
    UNIT = r"(?i)^ ?(?:(?:[km]?g|m?l|k?cal|kj|[kcm]m|oz|lbs?|pcs|kwh|pts)\b|개|점|명|분|호|층|일)"
);

/// One number in a text.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Amount {
    pub(crate) value: f64,
    /// With its sign and its currency's mark.
    pub(crate) bytes: Range<usize>,
    pub(crate) decimals: usize,
    pub(crate) is_grouped: bool,
    /// The currency's mark, as printed.
    pub(crate) mark: Option<String>,
    pub(crate) suffix: Suffix,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Suffix {
    None,
    Percent,
    /// A unit of measure, as in `250 ml`.
    Unit,
}

/// How one document writes money.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Notation {
    /// The character before the cents, if amounts have them.
    pub(crate) decimal_mark: Option<char>,
}

impl Notation {
    pub(crate) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut points = 0;
        let mut commas = 0;
        let mut whole = 0;
        for text in texts {
            for amount in amounts(text, Self::default()) {
                let mark = text[amount.bytes].chars().rfind(|c| matches!(c, '.' | ','));
                match (amount.decimals, mark) {
                    _ if amount.suffix != Suffix::None => {}
                    (2, Some('.')) => points += 1,
                    (2, _) => commas += 1,
                    (0, _) if amount.is_grouped => whole += 1,
                    _ => {}
                }
            }
        }
        let mark = if commas > points { ',' } else { '.' };
        Self { decimal_mark: (points + commas > whole / 2).then_some(mark) }
    }

    /// Whether the number is written as this document writes money.
    pub(crate) fn is_money(self, amount: &Amount) -> bool {
        let has_the_form = match self.decimal_mark {
            Some(_) => amount.decimals == 2 || (amount.mark.is_some() && amount.decimals == 0),
            None if amount.decimals > 0 => false,
            None => amount.is_grouped || amount.mark.is_some() || amount.value.abs() < 1e6,
        };
        has_the_form && amount.suffix == Suffix::None
    }
}

/// Whether two sums of money are the same, to the cent.
pub(crate) fn same(a: f64, b: f64) -> bool {
    (a - b).abs() < 0.005
}

/// Finds the numbers in a text, except for those in dates, times and codes.
pub(crate) fn amounts(text: &str, notation: Notation) -> Vec<Amount> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let dates = date::dates(text).into_iter().map(|date| date.bytes);
    let taken: Vec<_> = dates.chain(time::times(text).into_iter().map(|time| time.bytes)).collect();
    let mut is_free = {
        let mut is_taken = vec![false; text.len()];
        taken.into_iter().for_each(|bytes| is_taken[bytes].fill(true));
        move |figures: &Range<usize>| !is_taken[figures.start] && !is_taken[figures.end - 1]
    };
    let figures = FIGURES.find_iter(text).map(|found| found.range()).filter(&mut is_free);
    figures.filter_map(|figures| amount_at(text, figures, notation)).collect()
}

fn amount_at(text: &str, figures: Range<usize>, notation: Notation) -> Option<Amount> {
    let is_digit = |c: char| c.is_ascii_digit();
    let Range { mut start, mut end } = figures;
    // A dot after a word, or the last of a row of dots, is not the number's decimal point.
    if text[start..].starts_with('.') && text[..start].ends_with(|c: char| c != ' ' && c != '-') {
        start += 1;
    }
    let (value, decimals, is_grouped) = parse(&text[start..end], notation)?;
    let is_in_code = text[..start].strip_suffix(['-', '/']).is_some_and(|before| {
        before.ends_with(|c: char| c.is_ascii_alphanumeric()) && currency::before(before).is_none()
    }) || text[end..]
        .strip_prefix(['-', '/'])
        .is_some_and(|after| after.starts_with(is_digit));
    if is_in_code && decimals != 2 && !is_grouped {
        return None;
    }
    let suffix = match &text[end..] {
        after if after.trim_start().starts_with('%') => Suffix::Percent,
        after if UNIT.is_match(after) => Suffix::Unit,
        _ => Suffix::None,
    };
    let mut is_negative = take_minus(text, &mut start);
    let mut mark = None;
    if let Some(length) = currency::before(&text[..start]) {
        mark = Some(text[start - length..start].trim_end_matches([' ', '.']).to_owned());
        start -= length;
        is_negative |= take_minus(text, &mut start);
    } else if let Some(length) = currency::after(&text[end..]) {
        mark = Some(text[end..end + length].trim_start().to_owned());
        end += length;
    } else if decimals == 0
        && !is_grouped
        && text[..start].ends_with(|c: char| c.is_ascii_alphabetic())
    {
        return None;
    }
    let is_bracketed = text[..start].ends_with('(') && text[end..].starts_with(')');
    is_negative |= (is_bracketed && decimals == 2) || &text[end..] == "-";
    let value = if is_negative && value != 0.0 { -value } else { value };
    Some(Amount { value, bytes: start..end, decimals, is_grouped, mark, suffix })
}

/// Moves `start` back over a minus sign, if there is one. The last of a row of dashes is not a
/// sign.
fn take_minus(text: &str, start: &mut usize) -> bool {
    let before = text[..*start].strip_suffix(['-', '−', '–', '△']);
    let before =
        before.filter(|before| !before.ends_with(|c: char| c == '-' || c.is_ascii_digit()));
    before.inspect(|before| *start = before.len()).is_some()
}

/// The value, its number of decimals, and whether its thousands are marked.
fn parse(figures: &str, notation: Notation) -> Option<(f64, usize, bool)> {
    let figures =
        figures.replace(". ", ".").replace(", ", ",").replace(" .", ".").replace(" ,", ",");
    let groups: Vec<&str> = figures.split(|c: char| !c.is_ascii_digit()).collect();
    let marks: Vec<char> = figures.chars().filter(|c| !c.is_ascii_digit()).collect();
    let first = groups[0];
    let last = groups[groups.len() - 1];
    let has_fraction = match marks[..] {
        [] => false,
        [.., mark] if !matches!(mark, '.' | ',') => false,
        _ if last.len() != 3 || first == "0" => true,
        [mark] => notation.decimal_mark == Some(mark) || first.len() > 3,
        [.., before, mark] => before != mark && notation.decimal_mark.is_some(),
    };
    let whole = &groups[..groups.len() - usize::from(has_fraction)];
    let is_well_grouped = match whole {
        // India groups by two, but for the last three digits.
        [head, middle @ .., tail] => {
            (1..=3).contains(&head.len())
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && tail.len() == 3
        }
        _ => true,
    };
    let digits = whole.concat();
    let is_code =
        digits.len() > 15 || (digits.len() > 1 && digits.starts_with('0') && !has_fraction);
    if !is_well_grouped || is_code {
        return None;
    }
    let fraction = if has_fraction { last } else { "" };
    Some((format!("0{digits}.{fraction}0").parse().ok()?, fraction.len(), whole.len() > 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<f64> {
        amounts(text, Notation::default()).iter().map(|amount| amount.value).collect()
    }

    #[test]
    fn amounts_are_read_as_they_are_printed() {
        let cases = [
            ("12,500원", 12500.0),
            ("₩1,234,500", 1_234_500.0),
            ("Rp 60.000", 60000.0),
            ("1.234,56 €", 1234.56),
            ("1 234,56", 1234.56),
            ("CHF 1'234.50", 1234.5),
            ("1,23,456.00", 123_456.0),
            ("RM 9.00", 9.0),
            ("TOTAL:RM9. 00", 9.0),
            ("Total.....12.50", 12.5),
            ("Total-----12.50", 12.5),
            ("-RM 0.02", -0.02),
            ("RM -0.02", -0.02),
            ("(5.00)", -5.0),
            ("5.00-", -5.0),
            (".50", 0.5),
        ];
        for (text, value) in cases {
            assert_eq!(values(text), [value], "{text}");
        }
    }

    #[test]
    fn dates_times_and_codes_are_no_amounts() {
        for text in ["04.03.2018", "14:22", "02-555-1234", "A12", "00123", "1,2,3", "INV-2026"] {
            assert_eq!(values(text), [0.0; 0], "{text}");
        }
    }

    #[test]
    fn three_decimals_follow_the_rest_of_the_page() {
        let notation = Notation::of(["45.20", "12.345 L"].into_iter());
        assert_eq!(amounts("12.345", notation)[0].value, 12.345);
        assert_eq!(amounts("12,345", notation)[0].value, 12345.0);
    }
}
