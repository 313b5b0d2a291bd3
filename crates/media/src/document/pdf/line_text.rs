//! The text of one line's glyphs: its spaces, accents, exponents, links and order of reading.

use hayro::kurbo::Rect;
use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::marks::PlacedGlyph;
use crate::document::model::{Script, Style, Text};

/// The least gap between two words, as a fraction of the font's size.
pub(super) const WORD_GAP: f64 = 0.15;
/// Accents as they stand alone, and as they combine.
const ACCENTS: [(&str, char); 10] = [
    ("´", '\u{301}'),
    ("`", '\u{300}'),
    ("ˆ", '\u{302}'),
    ("˜", '\u{303}'),
    ("¨", '\u{308}'),
    ("˚", '\u{30a}'),
    ("ˇ", '\u{30c}'),
    ("¸", '\u{327}'),
    ("˘", '\u{306}'),
    ("˝", '\u{30b}'),
];
const BRACKETS: [(&str, &str); 3] = [("(", ")"), ("[", "]"), ("{", "}")];

/// What stays together when a line is reordered: a glyph with its accents, or a space.
#[derive(Clone, Default)]
struct Cluster {
    letters: String,
    style: Style,
    link: Option<usize>,
}

/// `glyphs` run from left to right.
pub(super) fn of(glyphs: Vec<PlacedGlyph>, links: &[(Rect, String)]) -> Text {
    let mut clusters = clusters(with_accents(glyphs));
    if clusters.iter().any(|cluster| cluster.letters.contains(is_right_to_left)) {
        clusters = in_logical_order(clusters);
    }
    let mut text = Text::default();
    for group in clusters.chunk_by(|a, b| a.link == b.link) {
        group.iter().for_each(|cluster| text.push(&cluster.letters, cluster.style));
        if let Some((_, target)) = group[0].link.and_then(|at| links.get(at)) {
            text.link_to(target);
        }
    }
    text
}

pub(super) fn is_right_to_left(character: char) -> bool {
    !character.is_ascii() && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// Whether most of the letters are Hebrew or Arabic.
pub(super) fn reads_leftwards(characters: impl Iterator<Item = char>) -> bool {
    let letters = characters.filter(|character| character.is_alphabetic());
    letters.map(|letter| if is_right_to_left(letter) { 1 } else { -1 }).sum::<i64>() > 0
}

/// TeX draws an accent, and then its letter under it.
fn with_accents(glyphs: Vec<PlacedGlyph>) -> Vec<PlacedGlyph> {
    let combining =
        |glyph: &PlacedGlyph| ACCENTS.iter().find(|it| it.0 == glyph.letters).map(|it| it.1);
    let mut joined: Vec<PlacedGlyph> = Vec::with_capacity(glyphs.len());
    for mut glyph in glyphs {
        let last = joined.last_mut().filter(|last| !last.is_space());
        let overlaps =
            last.as_ref().is_some_and(|last| glyph.origin.x < last.origin.x + last.advance / 2.0);
        match last {
            Some(last) if glyph.letters.chars().all(is_combining_mark) => {
                last.letters += &glyph.letters
            }
            Some(last) if overlaps && let Some(accent) = combining(&glyph) => {
                last.letters = last.letters.chars().chain([accent]).nfc().collect();
            }
            Some(last) if overlaps && let Some(accent) = combining(last) => {
                glyph.letters =
                    glyph.letters.replace('ı', "i").chars().chain([accent]).nfc().collect();
                *last = glyph;
            }
            _ => joined.push(glyph),
        }
    }
    joined
}

fn clusters(glyphs: Vec<PlacedGlyph>) -> Vec<Cluster> {
    // The line's own size and baseline are those of the first of its larger glyphs.
    let printed = || glyphs.iter().filter(|glyph| glyph.letters.contains(char::is_alphanumeric));
    let size = printed().map(|glyph| glyph.size).fold(0.0, f64::max);
    let mut baseline =
        printed().find(|glyph| glyph.size > 0.9 * size).map_or(0.0, |glyph| glyph.origin.y);
    let mut clusters: Vec<Cluster> = Vec::with_capacity(glyphs.len());
    let mut end = f64::MAX;
    let mut has_space = false;
    for glyph in glyphs {
        if glyph.is_space() {
            has_space = true;
            continue;
        }
        let rise = (baseline - glyph.origin.y) / size;
        let is_smaller = glyph.size < 0.9 * size;
        let script = match rise {
            _ if !rise.is_finite() => Script::Normal,
            _ if rise > if is_smaller { 0.15 } else { 0.28 } => Script::Raised,
            _ if rise < -0.08 && is_smaller => Script::Lowered,
            _ => Script::Normal,
        };
        if script == Script::Normal && !is_smaller {
            baseline = glyph.origin.y;
        }
        let style = Style { script, is_struck: glyph.is_struck, ..Style::default() };
        let gap = (glyph.origin.x - end) / glyph.size.max(0.7 * size);
        if let Some(last) = clusters.last().filter(|_| gap > WORD_GAP || (has_space && gap > 0.02))
        {
            let style = if last.style == style { style } else { Style::default() };
            let link = last.link.filter(|_| last.link == glyph.link);
            clusters.push(Cluster { letters: " ".into(), style, link });
        }
        has_space = false;
        end = glyph.origin.x + glyph.advance;
        clusters.push(Cluster { letters: glyph.letters, style, link: glyph.link });
    }
    clusters
}

/// Reordering a line for display a second time undoes the first, with numbers left as they are.
fn in_logical_order(clusters: Vec<Cluster>) -> Vec<Cluster> {
    let outline: String =
        clusters.iter().map(|it| it.letters.chars().next().unwrap_or(' ')).collect();
    let base = if reads_leftwards(outline.chars()) { Level::rtl() } else { Level::ltr() };
    // Brackets are not yet in pairs that open before they close.
    let neutral = outline.replace(['(', ')', '[', ']', '{', '}'], "!");
    let bidi = BidiInfo::new(&neutral, Some(base));
    let levels: Vec<Level> = neutral.char_indices().map(|(at, _)| bidi.levels[at]).collect();
    let order = BidiInfo::reorder_visual(&levels);
    let mut ordered: Vec<(Cluster, bool)> =
        order.into_iter().map(|at| (clusters[at].clone(), levels[at].is_rtl())).collect();

    // Some files name a bracket by its meaning, and others by its shape.
    for (open, close) in BRACKETS {
        let is_bracket = |(cluster, is_turned): &&mut (Cluster, bool)| {
            *is_turned && [open, close].contains(&&*cluster.letters)
        };
        let mut brackets: Vec<_> =
            ordered.iter_mut().filter(is_bracket).map(|(it, _)| &mut it.letters).collect();
        if brackets.first().is_some_and(|it| *it == close)
            && brackets.last().is_some_and(|it| *it == open)
        {
            brackets.iter_mut().for_each(|it| **it = if *it == open { close } else { open }.into());
        }
    }
    ordered.into_iter().map(|(cluster, _)| cluster).collect()
}
