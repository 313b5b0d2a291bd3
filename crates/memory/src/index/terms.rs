//! Text to keywords, in any script.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// A keyword's hash. The lowest bit marks a code, such as `QX7-4419`.
pub(crate) type Term = u32;

/// English words that say nothing about what a question is looking for.
const STOP_WORDS: &str = " a about after again all also am an and any are as at be been before \
                          being but by can could d did do does for from had has have he her here \
                          hers him his how i if in into is it its just ll m me my no not of on or \
                          our please re remind s she should so some t tell than that the their \
                          them then there these they this those to us ve was we were what when \
                          where which who whom why will with would you your ";

/// Likewise, Korean pronouns with their particles, and the beginnings of its question words.
const KOREAN_STOP_WORDS: &str = " 제 제가 저 저는 저의 저를 저도 저한테 저에게 내 내가 나 나는 나의 나를 \
                                 나한테 우리 저희 그 이 그거 그게 이거 이게 게 거 것 수 좀 안 왜 때 \
                                 하는 되는 있는 했죠 했지 하죠 되죠 있죠 있어요 했어요 있나요 ";
const KOREAN_QUESTION_WORDS: [&str; 12] =
    ["뭐", "뭘", "무엇", "무슨", "어디", "언제", "누구", "누가", "어떻", "어떤", "어느", "얼마"];

/// Particles and verb endings, the longer first. Their pairs of characters would match any word.
const KOREAN_ENDINGS: &str = "했더라 하나요 했나요 했어요 합니까 인가요 하려면 이었죠 에서는 해야 하는 했죠 \
                              하죠 이죠 였죠 었죠 나요 어요 해요 에서 에게 한테 으로 을 를 은 는 이 가 에 죠";

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    /// Korean, Chinese, Japanese and Thai, where spaces do not mark off words from their endings.
    Unspaced,
    Letter,
}

fn class(character: char) -> Class {
    match character {
        '\u{e01}'..='\u{e4e}'
        | '\u{3041}'..='\u{30fa}'
        | 'ー'
        | '\u{3400}'..='\u{9fff}'
        | '가'..='힣' => Class::Unspaced,
        _ if character.is_alphanumeric()
            || unicode_normalization::char::is_combining_mark(character) =>
        {
            Class::Letter
        }
        _ => Class::Gap,
    }
}

/// FNV-1a. Hashes are stored, so this must not change without a new index method.
fn hash(characters: impl IntoIterator<Item = char>) -> Term {
    characters.into_iter().fold(0x811c_9dc5_u32, |hash, character| {
        (hash ^ character as u32).wrapping_mul(0x0100_0193)
    }) << 1
}

pub(crate) fn is_code(term: Term) -> bool {
    term & 1 == 1
}

/// A stored text's terms, with repeats.
pub(crate) fn of_text(text: &str) -> Vec<Term> {
    terms(text, false, false)
}

/// A query's distinct terms. Stop words count only when there is nothing else.
pub(crate) fn of_query(text: &str) -> Vec<Term> {
    let mut terms = Some(terms(text, true, true))
        .filter(|terms| !terms.is_empty())
        .unwrap_or_else(|| terms(text, true, false));
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn is_korean_stop_word(run: &[char]) -> bool {
    let word = String::from_iter(run);
    KOREAN_STOP_WORDS.contains(&format!(" {word} "))
        || KOREAN_QUESTION_WORDS.iter().any(|start| word.starts_with(start))
}

/// Two characters always remain, since a short word may only seem to have an ending.
fn without_korean_ending(run: &[char]) -> &[char] {
    let mut stems = KOREAN_ENDINGS
        .split_whitespace()
        .filter_map(|ending| run.strip_suffix(&ending.chars().collect::<Vec<_>>()[..]));
    stems.find(|stem| stem.len() >= 2).unwrap_or(run)
}

fn terms(text: &str, is_query: bool, drop_stop_words: bool) -> Vec<Term> {
    let characters: Vec<char> = text.nfkc().flat_map(char::to_lowercase).collect();
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    for run in characters.chunk_by(|a, b| class(*a) == class(*b)) {
        match class(run[0]) {
            Class::Gap => {}
            Class::Unspaced if drop_stop_words && is_korean_stop_word(run) => {}
            Class::Unspaced => {
                let run = if is_query { without_korean_ending(run) } else { run };
                terms.extend(run.windows(2).map(|pair| hash(pair.iter().copied())));
                // Words of one character: any Chinese one, or the start of a Korean word before its
                // particle.
                let singles = run
                    .iter()
                    .enumerate()
                    .filter(|&(at, c)| at == 0 || ('\u{3400}'..='\u{9fff}').contains(c));
                terms.extend(
                    singles.filter(|_| !is_query || run.len() == 1).map(|(_, c)| hash([*c])),
                );
            }
            Class::Letter => {
                let word: String = run
                    .iter()
                    .collect::<String>()
                    .nfd()
                    .filter(|c| !('\u{300}'..='\u{36f}').contains(c))
                    .collect();
                if !(drop_stop_words && STOP_WORDS.contains(&format!(" {word} "))) {
                    terms.push(hash(stemmer.stem(&word).chars()));
                }
            }
        }
    }
    // A code is also one term without its punctuation, however it was typed.
    for word in characters.split(|c| !c.is_ascii_alphanumeric() && !"-_/".contains(*c)) {
        let bare = || word.iter().copied().filter(char::is_ascii_alphanumeric);
        if bare().count() >= 5 && bare().any(|c| c.is_ascii_digit()) {
            terms.push(hash(bare()) | 1);
        }
    }
    terms
}
