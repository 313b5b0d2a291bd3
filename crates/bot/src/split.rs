//! Cuts styled text into messages. Each keeps its styles, so each is valid by itself.

use damda_core::channel::Span;

/// What a character or a link may take, with or without its styles.
fn units(character: char) -> usize {
    character.len_utf16() + usize::from(character == '@')
}

fn link_units(span: &Span) -> usize {
    span.link().map_or(0, |url| url.chars().map(units).sum::<usize>() + " ()".len())
}

/// Each part has at most `most` UTF-16 units, and something to read.
pub(crate) fn parts(spans: Vec<Span>, most: usize) -> Vec<Vec<Span>> {
    let mut parts = Vec::new();
    let mut part = Vec::new();
    let mut used = 0;
    for span in spans {
        let mut rest = span.text.as_str();
        while !rest.is_empty() {
            let mut total = used + link_units(&span);
            let mut end = 0;
            for character in rest.chars() {
                if total + units(character) > most && (end > 0 || used > 0) {
                    break;
                }
                total += units(character);
                end += character.len_utf8();
            }
            let is_cut = end < rest.len();
            if is_cut {
                end = good_cut(&rest[..end], used > most / 2);
            }
            let (text, after) = rest.split_at(end);
            part.extend((end > 0).then(|| Span { text: text.into(), styles: span.styles.clone() }));
            rest = after;
            used = if is_cut { 0 } else { total };
            if is_cut {
                parts.push(std::mem::take(&mut part));
            }
        }
    }
    parts.push(part);
    parts.retain(|part| part.iter().any(|span| !span.text.trim().is_empty()));
    parts
}

/// After a paragraph, a line or a word where there is one; `may_wait` allows a cut before it all.
fn good_cut(fitting: &str, may_wait: bool) -> usize {
    let least = if may_wait { 0 } else { fitting.len() / 2 };
    let after =
        |mark: &str| fitting.rfind(mark).map(|at| at + mark.len()).filter(|&end| end > least);
    ["\n\n", "\n", " ", "。"].into_iter().find_map(after).unwrap_or(if may_wait {
        0
    } else {
        fitting.len()
    })
}

#[cfg(test)]
mod tests {
    use super::super::markdown::{spans, without_styles};
    use super::*;

    #[test]
    fn nothing_is_lost_and_every_part_fits_in_either_form() {
        let pieces = [
            "😀",
            "**bold 굵게** ",
            "\n\n",
            "```\n@a @b\n```\n",
            "[x](https://a.org/@b) ",
            "longword",
            "* ",
            "@",
        ];
        let mut seed = 1_u32;
        for most in 40..200 {
            let mut text = String::new();
            for _ in 0..150 {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                text += pieces[(seed >> 16) as usize % pieces.len()];
            }
            let whole = spans(&text);
            let cut = parts(spans(&text), most);
            let visible = |spans: &[Span]| {
                spans.iter().flat_map(|span| span.text.split_whitespace()).collect::<String>()
            };
            assert_eq!(visible(&cut.concat()), visible(&whole));
            for part in cut {
                assert!(without_styles(&part)[0].text.encode_utf16().count() <= most, "{part:?}");
            }
        }
    }
}
