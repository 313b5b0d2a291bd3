//! Fonts that draw symbols in the place of letters: `m` in the Symbol font is `μ`.

use std::borrow::Cow;

/// Adobe's Symbol encoding, from 0x20 to 0x7e and from 0xa0 to 0xfe.
const SYMBOL_LOW: &str = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_\
                          ‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓\
                           ◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\u{fffd}⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭";
const SOME_SYMBOL: char = '◆';

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SymbolFont {
    Symbol,
    Wingdings,
    Wingdings2,
    /// A font of pictographs whose meanings are not known here.
    Other,
}

impl SymbolFont {
    pub(super) fn named(name: &str) -> Option<Self> {
        // A PDF puts a tag before the name of a subset.
        let name = name.rsplit('+').next()?.to_lowercase().replace([' ', '\'', '-'], "");
        match name.trim_end_matches("regular") {
            "symbol" | "symbolmt" => Some(Self::Symbol),
            "wingdings" => Some(Self::Wingdings),
            "wingdings2" => Some(Self::Wingdings2),
            "wingdings3" | "webdings" => Some(Self::Other),
            _ => None,
        }
    }

    /// Office also writes these fonts' codes in the private area, from U+F020.
    pub(super) fn character(self, written: char) -> char {
        let code = match u32::from(written) {
            code @ (0x21..=0xff | 0xf020..=0xf0ff) => (code & 0xff) as usize,
            _ => return written,
        };
        let known = match (self, code) {
            (_, 0x20) => Some(' '),
            (Self::Symbol, ..0x7f) => SYMBOL_LOW.chars().nth(code - 0x20),
            (Self::Symbol, 0xa0..) => SYMBOL_HIGH.chars().nth(code - 0xa0),
            (Self::Wingdings, 0x6f..=0x72 | 0xa8) | (Self::Wingdings2, 0x2a | 0xa3) => Some('☐'),
            (Self::Wingdings, 0xfe) | (Self::Wingdings2, 0x52) => Some('☑'),
            (Self::Wingdings, 0x78 | 0xfd) | (Self::Wingdings2, 0x51 | 0x53 | 0x54) => Some('☒'),
            (Self::Wingdings, 0xfc) | (Self::Wingdings2, 0x50) => Some('✓'),
            (Self::Wingdings, 0xfb) | (Self::Wingdings2, 0x4f) => Some('✗'),
            (Self::Wingdings, 0x6c | 0x9f | 0xa7) => Some('•'),
            (Self::Wingdings, 0x6e) => Some('■'),
            (Self::Wingdings, 0x6d | 0xa1) => Some('○'),
            (Self::Wingdings, 0x28) => Some('☎'),
            (Self::Wingdings, 0x2a) => Some('✉'),
            (Self::Wingdings, 0x4a) => Some('☺'),
            (Self::Wingdings, 0x4c) => Some('☹'),
            (Self::Wingdings, 0x81..=0x8a) => char::from_u32(0x2460 + code as u32 - 0x81),
            (Self::Wingdings, 0xd8 | 0xe0 | 0xe8 | 0xf0) => Some('→'),
            (Self::Wingdings, 0xdf | 0xe7 | 0xef) => Some('←'),
            (Self::Wingdings, 0xe1 | 0xe9 | 0xf1) => Some('↑'),
            (Self::Wingdings, 0xe2 | 0xea | 0xf2) => Some('↓'),
            _ => None,
        };
        known.unwrap_or(SOME_SYMBOL)
    }
}

/// What `words` show when they are set in `font`.
pub(super) fn shown(words: &str, font: Option<SymbolFont>) -> Cow<'_, str> {
    match font {
        Some(font) => words.chars().map(|written| font.character(written)).collect(),
        None => words.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_code_of_the_symbol_font_has_its_place() {
        assert_eq!((SYMBOL_LOW.chars().count(), SYMBOL_HIGH.chars().count()), (95, 95));
        let written =
            "5 m W \u{f0b1}\u{f0b0}\u{f0a3}\u{f0b3}\u{f0b4}\u{f0ae}\u{f0d6}\u{f0e5}\u{f0f2}";
        assert_eq!(shown(written, SymbolFont::named("Symbol")), "5 μ Ω ±°≤≥×→√∑∫");
    }
}
