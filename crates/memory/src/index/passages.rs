//! Scores the passages of one document against a question.

use super::entry::{Entry, unwrapped};
use super::evidence::{BM25_B, BM25_K1, Weights};
use super::meaning::{Centre, Meaning};
use super::terms::Term;

/// This much of a passage's opening is looked for in the stored text.
const OPENING_BYTES: usize = 120;

/// Each passage's BM25 score, and the share of the question that it covers. The terms of each
/// passage are sorted.
pub(crate) fn by_keywords(passages: &[Vec<Term>], asked: &[Term]) -> Vec<(f32, f32)> {
    let count = |terms: &[Term], term: Term| {
        terms.partition_point(|it| *it <= term) - terms.partition_point(|it| *it < term)
    };
    let words = passages.iter().map(Vec::len).sum();
    let frequency = |at: usize| passages.iter().filter(|terms| count(terms, asked[at]) > 0).count();
    let weights = Weights::new(asked, (passages.len(), words), frequency);
    let scores = passages.iter().map(|terms| {
        let damping =
            BM25_K1 * (1.0 - BM25_B + BM25_B * terms.len() as f32 / weights.mean_length.max(1.0));
        let found = asked
            .iter()
            .zip(&weights.each)
            .map(|(&term, weight)| (count(terms, term) as f32, weight));
        found.filter(|(count, _)| *count > 0.0).fold(
            (0.0, 0.0),
            |(bm25, coverage), (count, weight)| {
                (
                    bm25 + weight * count * (BM25_K1 + 1.0) / (count + damping),
                    coverage + weight / weights.whole,
                )
            },
        )
    });
    scores.collect()
}

/// For each passage, how much its closest sentence stands out from the document's others, and that
/// sentence's plain similarity. The vectors are those of `entry`, whose `part` has the text `stored`.
pub(crate) fn by_meaning(
    passages: &[String],
    stored: &str,
    entry: &Entry,
    part: usize,
    question: &Meaning,
) -> Vec<(f32, f32)> {
    let pieces = || entry.pieces.iter().filter(|piece| piece.place.part == part);
    let mut centre = Centre::default();
    let plain = centre.probe(question);
    pieces().for_each(|piece| centre.add(&piece.meaning));
    let centred = centre.probe(question);
    let starts = starts(passages, stored);
    let mut scores = vec![(0.0_f32, 0.0_f32); passages.len()];
    for piece in pieces() {
        let score = (centred.similarity(&piece.meaning), plain.similarity(&piece.meaning));
        // A piece may run over the end of a page.
        for byte in [piece.place.bytes.start, piece.place.bytes.end - 1] {
            if let Some(at) = starts.partition_point(|(start, _)| *start <= byte).checked_sub(1) {
                let best = &mut scores[starts[at].1];
                *best = (best.0.max(score.0), best.1.max(score.1));
            }
        }
    }
    scores
}

/// The byte of `stored` at which each passage begins, with its index. Labels lie between them.
fn starts(passages: &[String], stored: &str) -> Vec<(usize, usize)> {
    let mut starts = Vec::new();
    let mut from = 0;
    for (index, passage) in passages.iter().enumerate() {
        let passage = unwrapped(passage.trim());
        let opening = &passage[..passage.floor_char_boundary(OPENING_BYTES)];
        let near = &stored[from..stored.floor_char_boundary(from + (64 << 10))];
        if let Some(offset) = near.find(opening).filter(|_| !opening.is_empty()) {
            let start = from + offset;
            starts.push((start, index));
            from = start
                + if stored[start..].starts_with(&passage) { passage.len() } else { opening.len() };
        }
    }
    starts
}
