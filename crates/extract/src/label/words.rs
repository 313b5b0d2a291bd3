//! Splits text into words, in the spelling that the lexicon has.

use damda_core::is_hangul;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Whether the character belongs to a script that is written without reliable spaces.
pub(crate) fn is_cjk(character: char) -> bool {
    is_hangul(character) || matches!(character, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// In lower case, with full-width forms made plain and Latin letters stripped of their accents.
pub(crate) fn folded(text: &str) -> String {
    let mut plain = String::new();
    for character in text.nfkc() {
        if character.is_ascii() || is_cjk(character) {
            plain.push(character.to_ascii_lowercase());
        } else {
            let bare = character.to_lowercase().nfd().filter(|&part| !is_combining_mark(part));
            plain.extend(bare);
        }
    }
    plain
}

/// Only the letters and digits, folded. Two spellings of one name are equal in this form.
pub(crate) fn compact(text: &str) -> String {
    folded(text).chars().filter(|character| character.is_alphanumeric()).collect()
}

/// The words, without figures. `totalAmount` is two words, and `T O T A L` and `합 계` are one each.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in text.replace(['#', '№'], " no ").replace("N°", " no ").chars() {
        let begins_word = (previous.is_lowercase() && character.is_uppercase())
            || is_cjk(previous) != is_cjk(character);
        spaced.extend(begins_word.then_some(' '));
        spaced.push(character);
        previous = character;
    }
    let spaced = folded(&spaced);
    let mut words: Vec<String> = Vec::new();
    let mut was_one_letter = false;
    for word in spaced.split(|character: char| !character.is_alphanumeric()) {
        let word = if word == "pb1" { word } else { word.trim_matches(|c: char| c.is_numeric()) };
        let is_one_letter = word.chars().count() == 1;
        match words.last_mut() {
            _ if word.is_empty() => continue,
            Some(last) if last.ends_with(is_cjk) && word.starts_with(is_cjk) => last.push_str(word),
            Some(last) if was_one_letter && is_one_letter && last.is_ascii() && word.is_ascii() => {
                last.push_str(word);
            }
            _ => words.push(word.to_owned()),
        }
        was_one_letter = is_one_letter;
    }
    words
}
