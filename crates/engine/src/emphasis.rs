//! CommonMark does not close the emphasis in `**합계(세금)**는`, since it expects a space after a word.
//! Each renderer pads such delimiters before it parses, and removes the padding afterwards.

/// A noncharacter, which a parser takes for a letter.
pub const PADDING: char = '\u{FDD0}';

/// Adds a run of `*` or `~~` to `text`, padded as the characters around it need.
pub fn push_delimiter(text: &mut String, before: char, delimiter: &str, after: char) {
    text.extend((is_punctuation(before) && is_cjk(after)).then_some(PADDING));
    text.push_str(delimiter);
    text.extend((is_cjk(before) && is_punctuation(after)).then_some(PADDING));
}

fn is_punctuation(character: char) -> bool {
    !character.is_alphanumeric() && !character.is_whitespace()
}

/// Hangul, kana and Han, by their blocks.
fn is_cjk(character: char) -> bool {
    character.is_alphabetic()
        && matches!(
            u32::from(character),
            0x1100..=0x11FF | 0x3005..=0x9FFF | 0xAC00..=0xD7FF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF
        )
}
