//! What a few words mean: a label on a page, a field's name or description, or a question.

mod lexicon;
mod words;

use std::collections::HashMap;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;

pub(crate) use lexicon::Term;

use crate::text::is_cjk;
use crate::value::currency;

/// The most words, or syllables, in one of the lexicon's spellings.
const LONGEST_PHRASE: usize = 3;
const LONGEST_CJK: usize = 7;
/// No label is longer; the rest of a paragraph is not looked at.
const MAX_CHARACTERS: usize = 200;
/// A misread letter is tolerated only in these words. They matter most, and no other word is one
/// letter away from them.
const OFTEN_MISREAD: &str = "total subtotal amount invoice rounding discount inclusive receipt";

type Meaning = &'static [Term];

static SPELLINGS: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
    let entries = lexicon::SIMPLE.iter().chain(lexicon::COMPOUND);
    entries.flat_map(|&(terms, all)| all.split_whitespace().map(move |one| (one, terms))).collect()
});

/// The Korean spellings of two syllables or more, as letters, in a fixed order.
static JAMO: LazyLock<Vec<(usize, String, Meaning)>> = LazyLock::new(|| {
    let korean = SPELLINGS.iter().filter(|(spelling, terms)| {
        spelling.starts_with(damda_core::is_hangul) && !terms.is_empty()
    });
    let mut spellings: Vec<_> = korean
        .map(|(spelling, &terms)| (spelling.chars().count(), spelling.nfd().collect(), terms))
        .filter(|(syllables, _, terms)| {
            *syllables > 2 || matches!(terms, [Term::Total | Term::Amount])
        })
        .filter(|(syllables, ..)| *syllables > 1)
        .collect();
    spellings.sort_by(|a: &(usize, String, Meaning), b| (b.0, &b.1).cmp(&(a.0, &a.1)));
    spellings
});

/// The meaning of a few words, without their order.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Label {
    pub(crate) terms: Vec<Term>,
    /// The words that the lexicon lacks. They match only themselves.
    pub(crate) words: Vec<String>,
}

impl Label {
    pub(crate) fn of(text: &str) -> Self {
        Self::read(text, false)
    }

    /// With `is_ocr`, some words match even if one of their letters was misread.
    pub(crate) fn read(text: &str, is_ocr: bool) -> Self {
        let words = words::words(&text[..text.floor_char_boundary(MAX_CHARACTERS)]);
        let mut label = Self::default();
        let mut rest = &words[..];
        while let [word, ..] = rest {
            let phrase = (2..=LONGEST_PHRASE.min(rest.len()))
                .rev()
                .find_map(|count| Some((count, *SPELLINGS.get(&*rest[..count].concat())?)));
            match phrase {
                Some((_, terms)) => label.add(terms),
                None if word.starts_with(is_cjk) => label.add_unspaced(word, is_ocr),
                None => label.add_word(word, is_ocr),
            }
            rest = &rest[phrase.map_or(1, |(count, _)| count)..];
        }
        label
    }

    pub(crate) fn has(&self, term: Term) -> bool {
        self.terms.contains(&term)
    }

    pub(crate) fn has_any(&self, terms: &[Term]) -> bool {
        terms.iter().any(|&term| self.has(term))
    }

    /// Whether it has no other terms than these, and no unknown word.
    pub(crate) fn is_within(&self, terms: &[Term]) -> bool {
        self.words.is_empty() && self.terms.iter().all(|term| terms.contains(term))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_within(&[])
    }

    /// Whether the lexicon knows all of it.
    pub(crate) fn is_known(&self) -> bool {
        self.words.is_empty() && !self.terms.is_empty()
    }

    pub(crate) fn without(&self, terms: &[Term]) -> Self {
        let kept = self.terms.iter().copied().filter(|term| !terms.contains(term));
        Self { terms: kept.collect(), words: self.words.clone() }
    }

    pub(crate) fn joined(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.add(&other.terms);
        both.words.extend(other.words.iter().filter(|word| !self.words.contains(word)).cloned());
        both
    }

    /// How many of its terms and words `other` lacks.
    pub(crate) fn count_outside(&self, other: &Self) -> usize {
        self.terms.iter().filter(|&&term| !other.has(term)).count()
            + self.words.iter().filter(|word| !other.words.contains(word)).count()
    }

    fn add(&mut self, terms: &[Term]) {
        for &term in terms {
            if !self.has(term) {
                self.terms.push(term);
            }
        }
    }

    fn add_word(&mut self, word: &str, is_ocr: bool) {
        let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let misread = || {
            let is_near = |known: &&str| strsim::levenshtein(known, word) == 1;
            SPELLINGS.get(OFTEN_MISREAD.split(' ').find(is_near).filter(|_| is_ocr)?)
        };
        if let Some(terms) = SPELLINGS.get(word).or(SPELLINGS.get(singular)) {
            self.add(terms);
        } else if currency::is_mark(word) {
        } else if let Some(terms) = run_together(word) {
            self.add(&terms);
        } else if let Some(terms) = misread() {
            self.add(terms);
        } else if word.chars().count() > 1 {
            self.words.push(singular.to_owned());
        }
    }

    /// Takes the longest known spelling at each place.
    fn add_unspaced(&mut self, text: &str, is_ocr: bool) {
        let characters: Vec<char> = text.chars().collect();
        let mut unknown = String::new();
        let mut at = 0;
        while at < characters.len() {
            let rest = &characters[at..];
            let exact = (1..=LONGEST_CJK.min(rest.len())).rev().find_map(|count| {
                let terms = SPELLINGS.get(&*String::from_iter(&rest[..count]))?;
                // Inside an unknown word, a single syllable is more likely to be part of that word
                // than a term.
                (count > 1 || unknown.is_empty() || at + 1 == characters.len() || unknown.len() > 3)
                    .then_some((count, *terms))
            });
            let is_short = exact.is_none_or(|(count, _)| count == 1);
            let near = if is_ocr && is_short { misread_korean(rest) } else { None };
            match near.or(exact) {
                Some((count, terms)) => {
                    self.add_unknown(&mut unknown);
                    self.add(terms);
                    at += count;
                }
                None => {
                    unknown.push(rest[0]);
                    at += 1;
                }
            }
        }
        self.add_unknown(&mut unknown);
    }

    fn add_unknown(&mut self, word: &mut String) {
        let word = std::mem::take(word);
        self.words.extend((!word.is_empty() && !currency::is_mark(&word)).then_some(word));
    }
}

/// OCR and German both run words together: `TOTALAMOUNT`, `Gesamtpreis`.
fn run_together(word: &str) -> Option<Vec<Term>> {
    if word.is_empty() || currency::is_mark(word) {
        return Some(Vec::new());
    }
    if word.len() > 32 {
        return None;
    }
    (2..=word.len()).rev().filter(|&end| word.is_char_boundary(end)).find_map(|end| {
        let (head, tail) = word.split_at(end);
        let terms = SPELLINGS.get(head).filter(|terms| !terms.is_empty() || head == "of")?;
        let is_long = head.len() > 3
            || ["no", "of", "gst", "tax", "vat", "qty", "amt", "net"].contains(&head);
        Some([terms, &run_together(tail).filter(|_| is_long)?[..]].concat())
    })
}

/// Finds a known spelling that these syllables begin with, allowing one wrong letter.
fn misread_korean(syllables: &[char]) -> Option<(usize, Meaning)> {
    JAMO.iter().find_map(|(count, letters, terms)| {
        let read: String = syllables.get(..*count)?.iter().copied().nfd().collect();
        (strsim::levenshtein(&read, letters) <= 1).then_some((*count, *terms))
    })
}

#[cfg(test)]
mod tests {
    use super::Term::*;
    use super::*;

    #[test]
    fn a_spelling_has_one_meaning() {
        let entries = lexicon::SIMPLE.iter().chain(lexicon::COMPOUND);
        let mut all: Vec<&str> = entries.flat_map(|(_, all)| all.split_whitespace()).collect();
        all.sort_unstable();
        let twice: Vec<_> = all.windows(2).filter(|pair| pair[0] == pair[1]).collect();
        assert!(twice.is_empty(), "{twice:?}");
    }

    #[test]
    fn labels_mean_the_same_however_they_are_printed() {
        let totals = [
            "totalAmount",
            "TOTALAMOUNT (RM):",
            "T O T A L  amt",
            "합 계 금 액",
            "함계금액",
            "T0tal amount",
        ];
        for text in totals {
            let label = Label::read(text, true);
            assert_eq!((&label.terms[..], label.words.len()), (&[Total, Amount][..], 0), "{text}");
        }
        assert_eq!(Label::of("Rechnungs-Nr.").terms, [Invoice, Number]);
        assert_eq!(Label::of("Total fat").words, ["fat"]);
    }
}
