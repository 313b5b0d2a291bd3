//! Picks the messages that are worth scoring, when there are many and only keywords count.

use std::collections::HashMap;

use super::entry::Entry;
use super::terms::Term;

/// For each term, the pieces that have it. An entry that is replaced stays in here, and at worst
/// takes a place on a list.
#[derive(Default)]
pub(crate) struct Postings {
    /// Each piece's thread and sequence number, oldest first.
    pieces: Vec<(usize, u64)>,
    by_term: HashMap<Term, Vec<u32>>,
    words: usize,
}

impl Postings {
    pub(crate) fn add(&mut self, thread: usize, entry: &Entry) {
        for piece in &entry.pieces {
            let number = self.pieces.len() as u32;
            self.pieces.push((thread, entry.seq));
            self.words += piece.terms.len();
            for &term in &piece.terms {
                let pieces = self.by_term.entry(term).or_default();
                if pieces.last() != Some(&number) {
                    pieces.push(number);
                }
            }
        }
    }

    /// How many pieces there are, and how many words in them.
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.pieces.len(), self.words)
    }

    pub(crate) fn with(&self, term: Term) -> &[u32] {
        self.by_term.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The messages of the `limit` pieces whose terms weigh the most; of equals, the newest.
    pub(crate) fn best(
        &self,
        terms: &[Term],
        weights: &[f32],
        limit: usize,
    ) -> impl Iterator<Item = (usize, u64)> {
        let mut sums = vec![0.0_f32; self.pieces.len()];
        for (&term, weight) in terms.iter().zip(weights) {
            self.with(term).iter().for_each(|&piece| sums[piece as usize] += weight);
        }
        let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
        let mut best = Vec::new();
        let mut least = 0.0;
        for (piece, &sum) in sums.iter().enumerate().rev() {
            if sum > least {
                best.push((sum, piece));
                if best.len() > limit.saturating_mul(2) {
                    least = best.select_nth_unstable_by(limit, order).1.0;
                    best.truncate(limit);
                }
            }
        }
        best.sort_unstable_by(order);
        best.into_iter().take(limit).map(|(_, piece)| self.pieces[piece])
    }
}
