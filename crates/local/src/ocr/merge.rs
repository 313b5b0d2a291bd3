//! Joins two readings of one line: the Hangul of the Korean reader, and the rest from the main one.
//!
//! The main recognizer is the better at digits and Latin letters, and leaves a gap, or a wild guess,
//! where Hangul stands. The two readings are aligned at the least cost, as in an edit distance.

use damda_core::is_hangul;

use super::recognize::{Glyph, HIGH_CONFIDENCE};

/// The gap that a syllable needs, in line heights between the middles of the characters on either
/// side.
const ROOM_FOR_A_SYLLABLE: f32 = 0.85;
const LIKELY: f32 = 0.5;
/// The confidence in a character that both readers found.
const AGREED: f32 = 0.97;

#[derive(Clone, Copy)]
struct Step {
    cost: f32,
    /// How many characters it takes from the main reading, and from the Korean one.
    taken: (usize, usize),
    kept: Option<Glyph>,
}

/// `length` is the line's, in line heights.
pub(super) fn merge(main: &[Glyph], korean: &[Glyph], length: f32) -> Vec<Glyph> {
    let main: Vec<Glyph> = main.iter().copied().filter_map(plausible_beside_hangul).collect();
    let start = Step { cost: 0.0, taken: (0, 0), kept: None };
    let mut best = vec![vec![start; korean.len() + 1]; main.len() + 1];
    for row in 0..=main.len() {
        let has_room = room_before(&main, row, length) >= ROOM_FOR_A_SYLLABLE;
        for column in 0..=korean.len() {
            let from_main = row.checked_sub(1).map(|at| main[at]);
            let from_korean = column.checked_sub(1).map(|at| korean[at]);
            let steps = [
                from_main
                    .zip(from_korean)
                    .and_then(|(from_main, from_korean)| paired(from_main, from_korean)),
                from_main.map(only_main),
                from_korean.map(|from_korean| only_korean(from_korean, has_room)),
            ];
            let totals = steps.into_iter().flatten().map(|step| {
                let before = best[row - step.taken.0][column - step.taken.1].cost;
                Step { cost: before + step.cost, ..step }
            });
            best[row][column] = totals.min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap_or(start);
        }
    }
    let mut steps = Vec::new();
    let mut at = (main.len(), korean.len());
    while at != (0, 0) {
        let step = best[at.0][at.1];
        steps.extend(step.kept.map(|glyph| (glyph, step.taken.0 == 1)));
        at = (at.0 - step.taken.0, at.1 - step.taken.1);
    }
    steps.reverse();
    doubt_disputed_numbers(&steps)
}

/// Lowers the confidence in a number whose length the two readers disagree on, unless it is a year.
/// Each glyph comes with whether the main recognizer saw it.
fn doubt_disputed_numbers(glyphs: &[(Glyph, bool)]) -> Vec<Glyph> {
    let is_seen =
        |character: char| glyphs.iter().any(|&(glyph, seen)| seen && glyph.character == character);
    let runs =
        glyphs.chunk_by(|a, b| a.0.character.is_ascii_digit() && b.0.character.is_ascii_digit());
    let mut end = 0;
    let checked = runs.flat_map(|run| {
        end += run.len();
        let is_year =
            run.len() == 4 && glyphs.get(end).is_some_and(|(next, _)| next.character == '년');
        let is_disputed =
            !is_year && run.iter().any(|(_, seen)| *seen) && run.iter().any(|(_, seen)| !seen);
        let kept =
            run.iter().filter(|&&(glyph, seen)| seen || glyph.character != ':' || !is_seen(':'));
        kept.map(move |&(glyph, seen)| {
            let confidence = if is_disputed && !seen { LIKELY } else { glyph.confidence };
            Glyph { confidence, ..glyph }
        })
    });
    checked.collect()
}

/// The main recognizer takes some syllables for Chinese characters that look like them.
fn plausible_beside_hangul(glyph: Glyph) -> Option<Glyph> {
    let character = match glyph.character {
        wide @ '！'..='～' => char::from_u32(wide as u32 - 0xfee0)?,
        other => other,
    };
    let is_kept = character.is_ascii() || !character.is_alphabetic();
    is_kept.then_some(Glyph { character, ..glyph })
}

fn room_before(main: &[Glyph], index: usize, length: f32) -> f32 {
    let is_ink = |glyph: &&Glyph| glyph.character != ' ';
    let before = main[..index].iter().rfind(is_ink).map_or(0.0, |glyph| glyph.place);
    main[index..].iter().find(is_ink).map_or(length, |glyph| glyph.place) - before
}

fn paired(from_main: Glyph, from_korean: Glyph) -> Option<Step> {
    let step = |cost, kept| Some(Step { cost, taken: (1, 1), kept: Some(kept) });
    if from_main.character == from_korean.character {
        step(0.0, Glyph { confidence: from_main.confidence.max(AGREED), ..from_main })
    } else if from_main.character == ' ' || from_korean.character == ' ' {
        None
    } else if is_hangul(from_korean.character)
        && from_main.confidence < from_korean.confidence.min(0.9)
    {
        step(0.5, from_korean)
    } else if from_korean.character.is_ascii_digit()
        && from_korean.confidence >= HIGH_CONFIDENCE
        && from_main.confidence < AGREED
    {
        step(0.5, Glyph { confidence: from_main.confidence / 2.0, ..from_main })
    } else {
        step(if is_hangul(from_korean.character) { 0.9 } else { 0.5 }, from_main)
    }
}

fn only_main(from_main: Glyph) -> Step {
    let is_stray = !from_main.character.is_ascii_digit() && from_main.confidence < 0.6;
    let cost = if from_main.confidence < HIGH_CONFIDENCE || from_main.character == ' ' {
        0.4
    } else {
        0.7
    };
    Step { cost, taken: (1, 0), kept: (!is_stray).then_some(from_main) }
}

fn only_korean(from_korean: Glyph, has_room: bool) -> Step {
    let is_wanted = is_hangul(from_korean.character)
        || from_korean.character == ' '
        || (from_korean.confidence >= HIGH_CONFIDENCE && ":()[]/".contains(from_korean.character))
        // The main recognizer often passes over a digit along with the syllables around it.
        || (from_korean.confidence >= LIKELY && from_korean.character.is_ascii_digit());
    let is_kept = is_wanted && has_room;
    Step {
        cost: if is_kept {
            if from_korean.character.is_ascii_digit() { 0.3 } else { 0.1 }
        } else {
            0.7
        },
        taken: (0, 1),
        kept: is_kept.then_some(from_korean),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each character takes 0.4 line heights; `_` is a syllable that was passed over.
    fn merged(main: &str, korean: &str) -> String {
        let mut place = 0.0;
        let mut from_main = Vec::new();
        for character in main.chars() {
            let width = if character == '_' || !character.is_ascii() { 0.8 } else { 0.4 };
            let glyph = Glyph { character, confidence: 0.99, place: place + width / 2.0 };
            from_main.extend((character != '_').then_some(glyph));
            place += width;
        }
        let from_korean =
            korean.chars().map(|character| Glyph { character, confidence: 0.9, place: 0.0 });
        merge(&from_main, &from_korean.collect::<Vec<_>>(), place)
            .iter()
            .map(|glyph| glyph.character)
            .collect()
    }

    #[test]
    fn hangul_comes_from_one_reader_and_figures_from_the_other() {
        assert_eq!(merged("早__1,136", "부가세 11136"), "부가세 1,136");
        assert_eq!(merged("2026_ 3_4_", "2026년 3월 4일"), "2026년 3월 4일");
        assert_eq!(merged("12,500_", "12.50(원"), "12,500원");
        assert_eq!(merged("___:___ TEL:02", "대표자:김민수 1ㅁ1:02"), "대표자:김민수 TEL:02");
    }

    #[test]
    fn hangul_that_has_no_room_in_the_line_is_not_believed() {
        assert_eq!(merged("TOTAL 500", "70타16 500"), "TOTAL 500");
        assert_eq!(merged("", ""), "");
    }
}
