//! One owner's entries in memory, and their ranking by keyword and meaning together.

use std::collections::{BTreeMap, HashMap};

use damda_core::ConversationId;
use damda_store::Entries;

use super::entry::{Centre, Entry, Meaning, Place};
use super::terms::{self, Term};

const BM25_K1: f32 = 1.2;
const BM25_B: f32 = 0.4;
/// A code identifies a message by itself.
const CODE_WEIGHT: f32 = 3.0;
/// A long question is covered once this many rare words of it match.
const WORDS_THAT_COVER: f32 = 4.0;

// What a message gains besides its keyword score, which is in standard deviations. The weights
// were tuned on the first five of LoCoMo's ten conversations, and on the first set of planted facts.
const MEANING: f32 = 0.7;
/// Where almost nothing matches, one stray word would otherwise outweigh any meaning.
const LEAST_BM25_SPREAD: f32 = 1.6;
/// Shares of its neighbours' scores: an answer often lacks the words of its question.
const QUESTION_BEFORE: f32 = 0.4;
const STATEMENT_BEFORE: f32 = 0.15;
const MESSAGE_AFTER: f32 = 0.45;
const TWO_AWAY: f32 = 0.2;
const BEST_IN_CONVERSATION: f32 = 0.3;
const SPEAKER_NAMED: f32 = 3.0;
const MONTH_NAMED: f32 = 4.5;
const LOG_LENGTH: f32 = 0.25;
/// A loss: a question resembles the query, but seldom answers it.
const IS_QUESTION: f32 = 0.3;
/// The share of its own score that a bare question keeps.
const ONLY_A_QUESTION: f32 = 0.5;
/// A hit loses up to `REPEAT` of its score to each better one, from a cosine of `ALIKE` on.
const REPEAT: f32 = 0.5;
const ALIKE: f32 = 0.6;

#[derive(Default)]
pub(crate) struct Index {
    /// The epoch and version that it is up to.
    pub(super) known: (u64, u64),
    /// Each conversation's entries by sequence number, with their serials.
    threads: HashMap<ConversationId, BTreeMap<u64, (i64, Entry)>>,
    centre: Centre,
}

pub(super) struct Query {
    pub(super) terms: Vec<Term>,
    pub(super) meaning: Meaning,
}

/// How well one message matches by itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    /// The cosine between its best piece and the query.
    pub(super) similarity: f32,
    /// That similarity, in deviations above the mean of the owner's messages.
    pub(super) stands_out: f32,
    /// The share of the query's keywords that its best piece has, weighted by rarity.
    pub(super) coverage: f32,
    bm25: f32,
    piece: usize,
}

pub(super) struct Hit {
    pub(super) serial: i64,
    pub(super) place: Place,
    pub(super) score: f32,
    pub(super) evidence: Evidence,
    /// Its sentence that is closest to the query.
    pub(super) gist: Meaning,
}

struct Row<'a> {
    serial: i64,
    entry: &'a Entry,
    evidence: Evidence,
    own: f32,
}

impl Index {
    /// Vectors that `method` did not make are dropped, so that two models' are never compared.
    pub(super) fn update(&mut self, changes: Entries, method: &str) {
        if changes.epoch != self.known.0 {
            *self = Self::default();
        }
        self.known = (changes.epoch, changes.version);
        for (serial, made_by, bytes) in changes.entries {
            let Ok(mut entry) = rmp_serde::from_slice::<Entry>(&bytes) else { continue };
            if made_by != method {
                entry.pieces.iter_mut().for_each(|piece| piece.meaning = Meaning::default());
            }
            entry.pieces.iter().for_each(|piece| self.centre.add(&piece.meaning));
            self.threads
                .entry(entry.conversation.clone())
                .or_default()
                .insert(entry.seq, (serial, entry));
        }
    }

    /// The best `limit` messages that are not `hidden`, and that are `relevant` or stand next to
    /// one that is.
    pub(super) fn rank(
        &self,
        query: &Query,
        limit: usize,
        hidden: impl Fn(&Entry) -> bool,
        relevant: impl Fn(&Evidence) -> bool,
    ) -> Vec<Hit> {
        let mut rows = self.evidence(query);
        rows.retain(|row| !hidden(row.entry) && !row.entry.pieces.is_empty());
        let (keyword, meaning) = (
            standardizer(&rows, |row| row.bm25, LEAST_BM25_SPREAD),
            standardizer(&rows, |row| row.similarity, 1e-6),
        );
        for row in &mut rows {
            row.own = keyword(row.evidence.bm25) + MEANING * meaning(row.evidence.similarity);
            row.evidence.stands_out = meaning(row.evidence.similarity);
        }
        let asked = |term: &Term| query.terms.binary_search(term).is_ok();
        let mut scored: Vec<(f32, &Row<'_>)> = Vec::new();
        for thread in rows.chunk_by(|a, b| a.entry.conversation == b.entry.conversation) {
            let best = thread.iter().fold(0.0_f32, |best, row| best.max(row.own));
            for (at, row) in thread.iter().enumerate() {
                let near =
                    |offset: isize| at.checked_add_signed(offset).and_then(|at| thread.get(at));
                if !(-1..=1).filter_map(near).any(|row| relevant(&row.evidence)) {
                    continue;
                }
                let own = |offset: isize| near(offset).map_or(0.0, |row| row.own.max(0.0));
                let answers = near(-1).is_some_and(|before| before.entry.asks);
                let length = row.entry.pieces[row.evidence.piece].terms.len() as f32;
                let score =
                    row.own.min(row.own * if row.entry.only_asks { ONLY_A_QUESTION } else { 1.0 })
                        + if answers { QUESTION_BEFORE } else { STATEMENT_BEFORE } * own(-1)
                        + MESSAGE_AFTER * own(1)
                        + TWO_AWAY * own(-2).max(own(2))
                        + SPEAKER_NAMED * f32::from(row.entry.speaker.iter().any(asked))
                        + MONTH_NAMED * f32::from(row.entry.date.iter().all(asked))
                        + BEST_IN_CONVERSATION * best
                        + LOG_LENGTH * length.ln_1p()
                        - IS_QUESTION * f32::from(row.entry.asks);
                scored.push((score, row));
            }
        }
        // Of equals, the newer message comes first.
        let order = |a: &(f32, &Row<'_>), b: &(f32, &Row<'_>)| {
            b.0.total_cmp(&a.0).then(b.1.serial.cmp(&a.1.serial))
        };
        if scored.len() > limit {
            scored.select_nth_unstable_by(limit, order);
            scored.truncate(limit);
        }
        scored.sort_by(order);
        scored
            .into_iter()
            .map(|(score, row)| Hit {
                serial: row.serial,
                place: row.entry.pieces[row.evidence.piece].place.clone(),
                score,
                evidence: row.evidence,
                gist: row.entry.pieces[row.evidence.piece].meaning.closest(&query.meaning),
            })
            .collect()
    }

    /// Reads every piece once. Rarity is counted within this owner's messages alone.
    fn evidence(&self, query: &Query) -> Vec<Row<'_>> {
        let mut filter = [false; 4096];
        query.terms.iter().for_each(|term| filter[(term >> 1) as usize % 4096] = true);
        let (mut rows, mut matches, mut frequency) =
            (Vec::new(), Vec::new(), vec![0.0_f32; query.terms.len()]);
        let (meaning, lift) = self.centre.away(&query.meaning);
        let (mut pieces, mut words) = (0.0_f32, 0.0_f32);
        for (serial, entry) in self.threads.values().flat_map(BTreeMap::values) {
            let mut evidence = Evidence::default();
            for (index, piece) in entry.pieces.iter().enumerate() {
                (pieces, words) = (pieces + 1.0, words + piece.terms.len() as f32);
                let (sentence, whole) = piece.meaning.closeness(&meaning);
                let similarity =
                    if piece.meaning.is_empty() { 0.0 } else { sentence.max(whole) + lift };
                if similarity > evidence.similarity {
                    (evidence.similarity, evidence.piece) = (similarity, index);
                }
                let likely = piece.terms.iter().filter(|&term| filter[(term >> 1) as usize % 4096]);
                let mut found: Vec<usize> =
                    likely.filter_map(|term| query.terms.binary_search(term).ok()).collect();
                if !found.is_empty() {
                    found.sort_unstable();
                    found.chunk_by(PartialEq::eq).for_each(|same| frequency[same[0]] += 1.0);
                    matches.push((rows.len(), index, similarity, found));
                }
            }
            rows.push(Row { serial: *serial, entry, evidence, own: 0.0 });
        }

        // Among a handful of messages every word would seem common, so some unseen ones are
        // assumed.
        let rarity = |frequency: f32| ((pieces + 10.0) / (frequency.max(1.0) + 0.5)).ln();
        let weight = |(term, frequency): (&Term, &f32)| {
            rarity(*frequency) * if terms::is_code(*term) { CODE_WEIGHT } else { 1.0 }
        };
        let weights: Vec<f32> = query.terms.iter().zip(&frequency).map(weight).collect();
        let whole = weights.iter().sum::<f32>().min(WORDS_THAT_COVER * rarity(1.0));
        for (row, piece, similarity, found) in matches {
            let Row { entry, evidence, .. } = &mut rows[row];
            let damping = BM25_K1
                * (1.0 - BM25_B + BM25_B * entry.pieces[piece].terms.len() as f32 * pieces / words);
            let (mut bm25, mut coverage) = (0.0, 0.0);
            for same in found.chunk_by(PartialEq::eq) {
                bm25 += weights[same[0]] * same.len() as f32 * (BM25_K1 + 1.0)
                    / (same.len() as f32 + damping);
                coverage += weights[same[0]] / whole;
            }
            if bm25 > evidence.bm25 {
                // The excerpt is the piece with the keywords, unless another is much closer in
                // meaning.
                let piece = if coverage > evidence.similarity - similarity {
                    piece
                } else {
                    evidence.piece
                };
                *evidence = Evidence { bm25, coverage, piece, ..*evidence };
            }
        }
        rows
    }
}

/// The best `limit` hits, where one that says what a better one has said counts for less.
pub(super) fn varied(hits: Vec<Hit>, limit: usize) -> Vec<Hit> {
    let mut left: Vec<(f32, Hit)> = hits.into_iter().map(|hit| (hit.score, hit)).collect();
    let mut chosen = Vec::new();
    while chosen.len() < limit
        && let Some(at) = (0..left.len()).rev().max_by(|&a, &b| left[a].0.total_cmp(&left[b].0))
    {
        let (_, best) = left.remove(at);
        for (worth, hit) in &mut left {
            let repeats = (hit.gist.closeness(&best.gist).0 - ALIKE).max(0.0) / (1.0 - ALIKE);
            *worth -= REPEAT * repeats * worth.max(0.0);
        }
        chosen.push(best);
    }
    chosen
}

/// Turns a measure into deviations from its mean, so that two unlike measures can be added.
fn standardizer(
    rows: &[Row<'_>],
    measure: fn(&Evidence) -> f32,
    least_spread: f32,
) -> impl Fn(f32) -> f32 + use<> {
    // The unseen messages count here too, or one match among two would barely stand out.
    let count = rows.len() as f32 + 10.0;
    let mean = rows.iter().map(|row| measure(&row.evidence)).sum::<f32>() / count;
    let spread = (rows.iter().map(|row| (measure(&row.evidence) - mean).powi(2)).sum::<f32>()
        / count)
        .sqrt();
    move |value| (value - mean) / spread.max(least_spread)
}
