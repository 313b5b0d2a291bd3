//! One owner's entries in memory, and how well each matches a query by itself.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use damda_core::ConversationId;
use damda_store::Entries;
use rayon::prelude::*;

use super::entry::Entry;
use super::meaning::{Centre, Meaning, Probe};
use super::terms::{self, Term};
use crate::Reach;

const BM25_K1: f32 = 1.2;
const BM25_B: f32 = 0.4;
/// A code identifies a message by itself.
const CODE_WEIGHT: f32 = 3.0;
/// A long question is covered once this many rare words of it match.
const WORDS_THAT_COVER: f32 = 4.0;
const ROWS_A_TASK: usize = 2048;
const FILTER_SIZE: usize = 4096;

#[derive(Default)]
pub(crate) struct Index {
    /// The epoch and version that it is up to.
    pub(super) known: (u64, u64),
    /// Each conversation's entries in order, with their serials.
    threads: HashMap<ConversationId, Vec<(i64, Entry)>>,
    centre: Centre,
}

pub(super) struct Query {
    pub(super) terms: Vec<Term>,
    pub(super) meaning: Meaning,
    pub(super) shown: Option<Shown>,
}

/// The messages that a prompt already has, and where others may come from.
pub(crate) struct Shown {
    pub(crate) conversation: ConversationId,
    pub(crate) seqs: HashSet<u64>,
    pub(crate) reach: Reach,
}

/// How well one message matches by itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    /// The cosine between its closest sentence and the query, less what all sentences share.
    pub(super) similarity: f32,
    /// The share of the query's keywords that its best piece has, weighted by rarity.
    pub(super) coverage: f32,
    pub(super) bm25: f32,
    /// The piece to show, and its number of terms.
    pub(super) piece: u32,
    pub(super) length: u16,
}

/// All that ranking needs of a message, so that the entries are read only once.
pub(super) struct Row<'a> {
    pub(super) stored: &'a (i64, Entry),
    pub(super) thread: u32,
    pub(super) evidence: Evidence,
    pub(super) traits: Traits,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub(super) asks: bool,
    pub(super) only_asks: bool,
    pub(super) speaker_is_named: bool,
    pub(super) month_is_named: bool,
}

/// What one reading of some rows found.
#[derive(Default)]
struct Scan {
    pieces: usize,
    words: usize,
    /// For each of the query's terms, the number of pieces that have it.
    frequency: Vec<u32>,
    /// Each piece with a keyword: its row, its evidence so far, and its stretch of `found`.
    matches: Vec<(usize, Evidence, Range<usize>)>,
    /// Places in the query's terms.
    found: Vec<usize>,
}

impl Index {
    /// Vectors that `method` did not make are dropped, so that two models' are never compared.
    pub(super) fn update(&mut self, changes: Entries, method: &str) {
        if changes.epoch != self.known.0 {
            *self = Self::default();
        }
        self.known = (changes.epoch, changes.version);
        let mut unordered = HashSet::new();
        for (serial, made_by, bytes) in changes.entries {
            let Ok(mut entry) = rmp_serde::from_slice::<Entry>(&bytes) else { continue };
            if made_by != method {
                entry.pieces.iter_mut().for_each(|piece| piece.meaning = Meaning::default());
            }
            entry.pieces.iter().for_each(|piece| self.centre.add(&piece.meaning));
            let thread = self.threads.entry(entry.conversation.clone()).or_default();
            if entry.pieces.is_empty()
                || thread.last().is_some_and(|(_, last)| last.seq >= entry.seq)
            {
                unordered.insert(entry.conversation.clone());
            }
            thread.push((serial, entry));
        }
        for id in unordered {
            let thread = self.threads.entry(id).or_default();
            // Of two entries for one message, the later stays.
            thread.reverse();
            thread.sort_by_key(|(_, entry)| entry.seq);
            thread.dedup_by_key(|(_, entry)| entry.seq);
            thread.retain(|(_, entry)| !entry.pieces.is_empty());
        }
    }

    /// A row for each message that is not shown, in conversations' order. Rarity is counted within
    /// this owner's messages alone.
    pub(super) fn rows(&self, query: &Query) -> Vec<Row<'_>> {
        let threads = match &query.shown {
            Some(Shown { conversation, reach: Reach::Conversation, .. }) => {
                Vec::from_iter(self.threads.get_key_value(conversation))
            }
            _ => self.threads.iter().collect(),
        };
        let mut rows = Vec::with_capacity(threads.iter().map(|(_, entries)| entries.len()).sum());
        for (thread, (id, entries)) in (0..).zip(threads) {
            let shown = query.shown.as_ref().filter(|shown| shown.conversation == *id);
            let unseen = entries
                .iter()
                .filter(|(_, entry)| shown.is_none_or(|shown| !shown.seqs.contains(&entry.seq)));
            rows.extend(unseen.map(|stored| Row {
                stored,
                thread,
                evidence: Evidence::default(),
                traits: Traits::default(),
            }));
        }
        let probe = self.centre.probe(&query.meaning);
        let scans: Vec<Scan> =
            rows.par_chunks_mut(ROWS_A_TASK).map(|rows| scan(rows, &query.terms, &probe)).collect();

        let total = |count: &dyn Fn(&Scan) -> usize| scans.iter().map(count).sum::<usize>() as f32;
        let (pieces, words) = (total(&|scan| scan.pieces), total(&|scan| scan.words));
        // Among a handful of messages every word would seem common, so some unseen ones are
        // assumed.
        let rarity = |frequency: f32| ((pieces + 10.0) / (frequency.max(1.0) + 0.5)).ln();
        let weights = query.terms.iter().enumerate().map(|(at, &term)| {
            let boost = if terms::is_code(term) { CODE_WEIGHT } else { 1.0 };
            boost * rarity(total(&|scan| scan.frequency[at] as usize))
        });
        let weights: Vec<f32> = weights.collect();
        let whole = weights.iter().sum::<f32>().min(WORDS_THAT_COVER * rarity(1.0));
        rows.par_chunks_mut(ROWS_A_TASK)
            .zip(scans)
            .for_each(|(rows, scan)| add_keywords(rows, scan, &weights, whole, words / pieces));
        rows
    }
}

fn scan(rows: &mut [Row<'_>], asked: &[Term], probe: &Probe) -> Scan {
    let (mut filter, slot) =
        ([false; FILTER_SIZE], |term: Term| (term >> 1) as usize % FILTER_SIZE);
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
        };
        for (number, piece) in (0..).zip(&entry.pieces) {
            (scan.pieces, scan.words) = (scan.pieces + 1, scan.words + piece.terms.len());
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

/// `whole` is the weight that covers the query.
fn add_keywords(rows: &mut [Row<'_>], scan: Scan, weights: &[f32], whole: f32, mean_length: f32) {
    for (row, piece, found) in scan.matches {
        let damping = BM25_K1 * (1.0 - BM25_B + BM25_B * f32::from(piece.length) / mean_length);
        let (mut bm25, mut coverage) = (0.0, 0.0);
        for same in scan.found[found].chunk_by(PartialEq::eq) {
            let (weight, count) = (weights[same[0]], same.len() as f32);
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
