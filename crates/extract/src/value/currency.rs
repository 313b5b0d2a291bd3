//! The marks of currencies.

/// Each ISO 4217 code with its other marks, in lower case. A sign that several share is left out.
const CURRENCIES: &[(&str, &str)] = &[
    ("USD", "us$"),
    ("EUR", "€ euro euros"),
    ("GBP", "£"),
    ("KRW", "₩ ￦ 원"),
    ("JPY", "円 yen"),
    ("CNY", "元 rmb"),
    ("MYR", "rm ringgit"),
    ("IDR", "rp"),
    ("INR", "₹"),
    ("SGD", "s$"),
    ("AUD", "a$ au$"),
    ("CAD", "c$ ca$"),
    ("NZD", "nz$"),
    ("HKD", "hk$"),
    ("TWD", "nt$"),
    ("BRL", "r$"),
    ("THB", "฿ baht"),
    ("VND", "₫"),
    ("PHP", "₱"),
    ("PLN", "zł"),
    ("CHF", ""),
    ("SEK", ""),
    ("NOK", ""),
    ("DKK", ""),
    ("CZK", ""),
    ("MXN", ""),
    ("ZAR", ""),
    ("AED", ""),
];
/// Korean fonts draw the backslash as the won sign.
const SHARED_MARKS: &str = "$ ¥ ￥ \\ rs kr dollar dollars pounds won";

/// The currency that this mark alone stands for.
pub(crate) fn code_of(mark: &str) -> Option<&'static str> {
    let mark = mark.to_lowercase();
    let is_its = |(code, marks): &&(&str, &str)| {
        code.eq_ignore_ascii_case(&mark) || marks.split_whitespace().any(|known| known == mark)
    };
    CURRENCIES.iter().find(is_its).map(|(code, _)| *code)
}

pub(crate) fn is_mark(word: &str) -> bool {
    code_of(word).is_some() || SHARED_MARKS.split(' ').any(|mark| mark.eq_ignore_ascii_case(word))
}

/// The length in bytes of the mark that ends `text`, and of any space after it.
pub(super) fn before(text: &str) -> Option<usize> {
    let trimmed = text.trim_end_matches([' ', '.']);
    let starts = trimmed.char_indices().rev().take(4).map(|(at, _)| at);
    let is_whole = |&at: &usize| {
        let joins = |c: char| c.is_ascii_alphabetic();
        let mark = &trimmed[at..];
        // OCR reads the won sign as a W. The Korean and Chinese marks follow their amounts.
        (is_mark(mark) || (mark == "W" && trimmed.len() == text.len()))
            && !mark.starts_with(crate::text::is_cjk)
            && !(mark.starts_with(joins) && trimmed[..at].ends_with(joins))
    };
    starts.filter(is_whole).last().map(|at| text.len() - at)
}

/// The length in bytes of the mark that begins `text`, and of any space before it.
pub(super) fn after(text: &str) -> Option<usize> {
    let trimmed = text.trim_start();
    let ends = trimmed.char_indices().take(7).map(|(at, c)| at + c.len_utf8());
    let is_whole = |&end: &usize| {
        let rest = &trimmed[end..];
        is_mark(&trimmed[..end])
            && !rest.starts_with(|c: char| c.is_ascii_alphabetic())
            && !rest.trim_start().starts_with(|c: char| c.is_ascii_digit())
    };
    ends.filter(is_whole).last().map(|end| text.len() - trimmed.len() + end)
}
