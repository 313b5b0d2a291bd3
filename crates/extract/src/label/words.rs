//! Splits text into words, in the spelling that the lexicon has.

use crate::text::{folded, is_cjk};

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
