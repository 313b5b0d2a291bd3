//! What kind of message recall is searching for.

use std::sync::LazyLock;

use regex::Regex;

use super::{normalized, pattern};
use crate::index::select::Subject;
use crate::index::terms;

/// With more keywords than this, a message has a subject of its own.
const MAX_LEANING_WORDS: usize = 3;

static GENERIC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:(?:tell|give|show|help|teach|write|send|find|get|for) me|(?:how|what|where) (?:do|can|could|should|would) (?:i|we)|i (?:want|need|would like|wonder))\b",
    )
});
static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) \b(?: i | me | my | mine | we | our | ours | remember | recall | remind | again | earlier
            | last\ time | (?:did|have)\ you | you\ (?:said|told|suggested|recommended) )\b
        | (?:^|\s) (?:내|제|나|저|난|전|우리|저희) (?:가|는|도|의|를|랑|한테|에게|에)? \s
        | [였었했았뒀갔샀왔랬졌됐봤줬] (?:지|죠|더라|나\?|던|는지) | 더라 | 기억 | 대화 | 저번에 | 지난번 | (?:^|\s)전에",
    )
});
static GENERAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?:please\ )? (?: why | explain | write | translate | summari[sz]e | define | describe | compose
            | generate | prove | calculate | solve | convert | how\ does | who\ (?:wrote|invented|discovered)
            | what\ (?:causes|(?:is|are)\ the\ (?:[a-z]+\ ){1,2}(?:of|between)) )\b
        | (?:^|\s)왜\s | 설명해 | (?:써|만들어|지어|그려)\ ?(?:줘|주세요) | 증명 | 번역 | 요약 | 계산해 | 원리 | 차이 | 뜻이",
    )
});
static ASKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[?？]|^(?:what|when|where|who|which|how|why|remind|tell|list|summari[sz]e|recap|show)\b|뭐|무슨|언제|어디|누구|얼마|[ 해려여]줘|주세요",
    )
});
static PAST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:did|was|were|had|said|told|mentioned|talked|discussed|asked|happened|conversations?|remind)\b|[였었했았뒀갔샀왔랬졌됐봤줬]|더라|[한눈] (?:얘기|이야기|말)|대화",
    )
});
static POINTS_BACK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?:and|so|then|what\ about|how\ about)\b
        | \b(?: it | its | that | they | them | their | there | he | him | his | she | her | one | those )\b
        | (?:^|\s) (?: 그거 | 그건 | 그게 | 그걸 | 그것 | 거기 | 그분 | 그때 | 걔 | 그\s | 그럼 | 그래서 | 그리고 )",
    )
});

pub(crate) fn subject(text: &str) -> Subject {
    if is_personal(text) {
        Subject::Personal
    } else if GENERAL.is_match(&normalized(text)) {
        Subject::General
    } else {
        Subject::Unknown
    }
}

fn is_personal(text: &str) -> bool {
    PERSONAL.is_match(&GENERIC.replace_all(&normalized(text), " "))
}

fn asks(text: &str) -> bool {
    ASKS.is_match(&normalized(text))
}

/// Whether it asks what was said or done, and not about history.
pub(crate) fn asks_about_the_past(text: &str) -> bool {
    let is_brief = terms::of_query(text).len() <= MAX_LEANING_WORDS + 1;
    asks(text) && PAST.is_match(&normalized(text)) && (is_personal(text) || is_brief)
}

/// Whether its subject is that of the message before, as in "And how much was it?".
pub(crate) fn leans_on_previous(text: &str) -> bool {
    let text = normalized(text);
    let is_korean = text.contains(|c| ('가'..='힣').contains(&c));
    let words =
        if is_korean { text.split_whitespace().count() } else { terms::of_query(&text).len() };
    // Korean leaves out the subject where English has a pronoun.
    let most = match POINTS_BACK.is_match(&text) {
        true => MAX_LEANING_WORDS + 2 * usize::from(is_korean),
        false if is_korean && is_personal(&text) => MAX_LEANING_WORDS,
        false => 1,
    };
    words <= most && asks(&text)
}
