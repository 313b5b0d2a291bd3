//! What stands in for a document that is too long to send whole.

use damda_core::tokens;

use super::Passage;

const LINE_TOKENS: u32 = 30;

/// Its headings down to the deepest level that fits, or else the openings of evenly spaced passages.
pub(crate) fn write(passages: &[Passage], max_tokens: u32) -> String {
    let line = |index: usize, words: &str| {
        let words = words.split_whitespace().take(40).collect::<Vec<_>>().join(" ");
        format!("{}: {}", passages[index].location(index), tokens::prefix(&words, LINE_TOKENS))
    };
    let headings_to = |deepest: u8| -> Vec<String> {
        let all = passages.iter().enumerate().flat_map(|(index, passage)| {
            let headings = passage.headings.iter().filter(move |(level, _)| *level <= deepest);
            headings.map(move |(_, words)| line(index, words))
        });
        all.collect()
    };
    let cost = |lines: &[String]| lines.iter().map(|line| tokens::estimate(line) + 1).sum::<u32>();
    let mut lines = Vec::new();
    for deepest in 1..=6 {
        let deeper = headings_to(deepest);
        if lines.len() > 2 && cost(&deeper) > max_tokens {
            break;
        }
        lines = deeper;
    }
    if lines.len() <= 2 {
        let written = passages.iter().enumerate().filter(|(_, it)| !it.text.trim().is_empty());
        lines = written.map(|(index, passage)| line(index, &passage.text)).collect();
    }
    let step = cost(&lines).div_ceil(max_tokens.max(1)).max(1);
    let text = lines.into_iter().step_by(step as usize).collect::<Vec<_>>().join("\n");
    tokens::prefix(&text, max_tokens).to_owned()
}

/// Such as `300 pages`.
pub(crate) fn extent(passages: &[Passage]) -> String {
    let last = passages.last().and_then(|last| Some((last.place.split_once(' ')?.0, last.number?)));
    match last {
        Some((unit @ ("page" | "slide"), count)) => format!("{count} {unit}s"),
        _ => format!("{} parts", passages.len()),
    }
}
