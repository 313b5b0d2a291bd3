//! How well each message matches a query by itself.

use std::ops::Range;

use super::entry::Entry;
use super::meaning::Probe;
use super::terms::{self, Term};

pub(super) const BM25_K1: f32 = 1.2;
pub(super) const BM25_B: f32 = 0.4;
/// A code identifies a message by itself.
const CODE_WEIGHT: f32 = 3.0;
/// A long question is covered once this many rare words of it match.
const WORDS_THAT_COVER: f32 = 4.0;
const FILTER_SIZE: usize = 4096;

/// How well one message matches by itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    /// The cosine between its closest sentence and the query, less what all sentences share.
    pub(crate) similarity: f32,
    /// The share of the query's keywords that its best piece has, weighted by rarity.
    pub(crate) coverage: f32,
    pub(crate) bm25: f32,
    /// The piece to show, and its number of terms.
    pub(crate) piece: u32,
    pub(crate) length: u16,
}

/// All that ranking needs of a message, so that the entries are read only once.
pub(crate) struct Row<'a> {
    pub(crate) stored: &'a (i64, Entry),
    pub(crate) thread: u32,
    pub(crate) evidence: Evidence,
    pub(crate) traits: Traits,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub(crate) asks: bool,
    pub(crate) only_asks: bool,
    pub(crate) speaker_is_named: bool,
    pub(crate) month_is_named: bool,
    pub(crate) is_in_period: bool,
}

/// What one reading of some rows found.
#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) pieces: usize,
    pub(crate) words: usize,
    /// For each of the query's terms, the number of pieces that have it.
    pub(crate) frequency: Vec<u32>,
    /// Each piece with a keyword: its row, its evidence so far, and its stretch of `found`.
    matches: Vec<(usize, Evidence, Range<usize>)>,
    /// Places in the query's terms.
    found: Vec<usize>,
}

/// What a query's terms are worth among some pieces.
pub(crate) struct Weights {
    pub(crate) each: Vec<f32>,
    /// The weight that covers the query.
    pub(super) whole: f32,
    pub(super) mean_length: f32,
}

impl Weights {
    /// `frequency` gives the number of pieces with the term at some place.
    pub(crate) fn new(
        asked: &[Term],
        (pieces, words): (usize, usize),
        frequency: impl Fn(usize) -> usize,
    ) -> Self {
        // Among a handful of messages every word would seem common, so some unseen ones are
        // assumed.
        let rarity =
            |frequency: usize| ((pieces as f32 + 10.0) / (frequency.max(1) as f32 + 0.5)).ln();
        let each = asked.iter().enumerate().map(|(at, &term)| {
            let boost = if terms::is_code(term) { CODE_WEIGHT } else { 1.0 };
            boost * rarity(frequency(at))
        });
        let each: Vec<f32> = each.collect();
        let whole = each.iter().sum::<f32>().min(WORDS_THAT_COVER * rarity(1));
        Self { each, whole, mean_length: words as f32 / pieces as f32 }
    }
}

pub(crate) fn scan(rows: &mut [Row<'_>], asked: &[Term], probe: &Probe) -> Scan {
    let mut filter = [false; FILTER_SIZE];
    let slot = |term: Term| (term >> 1) as usize % FILTER_SIZE;
    asked.iter().for_each(|&term| filter[slot(term)] = true);
    let place = |term: &Term| filter[slot(*term)].then(|| asked.binary_search(term).ok())?;
    let mut scan = Scan { frequency: vec![0; asked.len()], ..Scan::default() };
    for (at, row) in rows.iter_mut().enumerate() {
        let entry = &row.stored.1;
        row.traits = Traits {
            asks: entry.asks,
            only_asks: entry.only_asks,
            speaker_is_named: entry.speaker.iter().any(|term| place(term).is_some()),
            month_is_named: entry.date.iter().all(|term| place(term).is_some()),
            is_in_period: false,
        };
        for (number, piece) in (0..).zip(&entry.pieces) {
            scan.pieces += 1;
            scan.words += piece.terms.len();
            let evidence = Evidence {
                similarity: probe.similarity(&piece.meaning).max(0.0),
                piece: number,
                length: piece.terms.len().try_into().unwrap_or(u16::MAX),
                ..Evidence::default()
            };
            if number == 0 || evidence.similarity > row.evidence.similarity {
                row.evidence = evidence;
            }
            let start = scan.found.len();
            scan.found.extend(piece.terms.iter().filter_map(place));
            if let found @ [_, ..] = &mut scan.found[start..] {
                found.sort_unstable();
                found.chunk_by(PartialEq::eq).for_each(|same| scan.frequency[same[0]] += 1);
                scan.matches.push((at, evidence, start..start + found.len()));
            }
        }
    }
    scan
}

pub(crate) fn add_keywords(rows: &mut [Row<'_>], scan: Scan, weights: &Weights) {
    let Weights { each: weights, whole, mean_length } = weights;
    for (row, piece, found) in scan.matches {
        let damping = BM25_K1 * (1.0 - BM25_B + BM25_B * f32::from(piece.length) / mean_length);
        let mut bm25 = 0.0;
        let mut coverage = 0.0;
        for same in scan.found[found].chunk_by(PartialEq::eq) {
            let weight = weights[same[0]];
            let count = same.len() as f32;
            bm25 += weight * count * (BM25_K1 + 1.0) / (count + damping);
            coverage += weight / whole;
        }
        let best = &mut rows[row].evidence;
        if bm25 > best.bm25 {
            // The excerpt is the piece with the keywords, unless another is much closer in meaning.
            let shown = if coverage > best.similarity - piece.similarity { piece } else { *best };
            *best = Evidence { bm25, coverage, similarity: best.similarity, ..shown };
        }
    }
}
