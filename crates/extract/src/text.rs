//! Normalizes text, so that different spellings of a word compare equal.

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
