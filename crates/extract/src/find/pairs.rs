//! Finds candidate labels, each with the text after it that may be its value.

use crate::document::{Document, Span};
use crate::label::Label;
use crate::value::pattern;

const MAX_LABEL_WORDS: usize = 5;

// A colon is a token of its own, except inside a time or a web address. The bracket that closes
// `[매장명]` counts as one.
pattern!(TOKEN = r"(?:[0-9]:[0-9]|://|[^\s:：\]\[])+|[:：\]]");

/// Words that may name the value after, beside or under them.
pub(super) struct Pair {
    pub(super) label: Label,
    pub(super) span: Span,
    pub(super) has_colon: bool,
    /// The rest of the cell, up to its next label. With none, the value is in another cell.
    pub(super) inline: Option<Span>,
}

pub(super) fn pairs(document: &Document) -> Vec<Pair> {
    (0..document.cells.len()).flat_map(|cell| pairs_in(document, cell)).collect()
}

fn pairs_in(document: &Document, cell: usize) -> Vec<Pair> {
    let text = document.cells[cell].text();
    let tokens: Vec<_> = TOKEN.find_iter(text).collect();
    let is_colon =
        |at: usize| tokens.get(at).is_some_and(|token| matches!(token.as_str(), ":" | "：" | "]"));
    // A rate, as in `VAT 20%`, is part of its label.
    let is_word = |at: usize| {
        let token = tokens[at].as_str();
        !is_colon(at) && (token.contains('%') || !token.contains(|c: char| c.is_ascii_digit()))
    };
    let span =
        |from: usize, to: usize| Span { cell, bytes: tokens[from].start()..tokens[to - 1].end() };

    // Each label as its first token and the one after its last.
    let mut labels: Vec<(usize, usize)> = Vec::new();
    let mut start = 0;
    while start < tokens.len() {
        let end = (start..tokens.len()).find(|&at| !is_word(at)).unwrap_or(tokens.len());
        if end > start && is_colon(end) {
            // The words before a colon may begin with the previous label's value.
            let follows_label = start > 0 && is_colon(start - 1) && end - start > 1;
            let nearest = (start + 1).max(end.saturating_sub(3));
            let known = || (nearest..end).find(|&from| document.label(&span(from, end)).is_known());
            labels.push((if follows_label { known().unwrap_or(end - 1) } else { start }, end));
        } else if end > start && (start == 0 || !is_colon(start - 1)) {
            let lengths =
                (1..=MAX_LABEL_WORDS.min(end - start)).filter(|length| start + length < end);
            let prefixes = lengths.map(|length| (start, start + length));
            let is_known =
                |&(from, to): &(usize, usize)| document.label(&span(from, to)).is_known();
            labels.extend(prefixes.filter(is_known));
            labels.push((start, end));
            // In `Coach C Seat 12A`, a second label follows the first one's value.
            let has_own_value =
                |last: usize| tokens[last - 2].len() == 1 && is_known(&(start, last - 2));
            labels.extend(
                (end >= start + 3 && has_own_value(end)).then_some((end - 1, end)).filter(is_known),
            );
        }
        start = end + 1;
    }

    let pair = |(index, &(from, to)): (usize, &(usize, usize))| {
        let first = to + usize::from(is_colon(to));
        let begins_pair = |&&(start, end): &&(usize, usize)| {
            start > first && (is_colon(end) || document.label(&span(start, end)).is_known())
        };
        let next = labels[index..].iter().take(2 * MAX_LABEL_WORDS).find(begins_pair);
        let last = next.map_or(tokens.len(), |&(start, _)| start);
        let label = document.label(&span(from, to));
        let inline = (first < last).then(|| span(first, last));
        let is_label = !label.is_empty() && (inline.is_some() || from == 0 || is_colon(to));
        is_label.then(|| Pair { label, span: span(from, to), has_colon: is_colon(to), inline })
    };
    labels.iter().enumerate().filter_map(pair).collect()
}
