//! Ranks messages by keyword and meaning together, and by what surrounds them.

use super::entry::Place;
use super::evidence::{Evidence, Row};
use super::meaning::dot;
use super::messages::Query;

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

/// The least evidence that counts as a match. The similarities suit the embedded model.
#[derive(Clone, Copy)]
pub(crate) struct Gate {
    /// A match by keyword brings its neighbours along.
    pub(crate) coverage: f32,
    pub(crate) similarity: f32,
    pub(crate) with_neighbours: f32,
}

#[derive(Clone)]
pub(crate) struct Hit {
    pub(crate) serial: i64,
    pub(crate) place: Place,
    pub(crate) score: f32,
    pub(crate) evidence: Evidence,
    pub(crate) only_asks: bool,
    /// The vector of its sentence that is closest to the query.
    pub(crate) gist: Vec<f32>,
}

/// The best `limit` messages that pass the gate.
pub(crate) fn best(rows: &[Row<'_>], query: &Query, limit: usize, gate: Gate) -> Vec<Hit> {
    let keyword = standardizer(rows, |evidence| evidence.bm25, LEAST_BM25_SPREAD);
    let meaning = standardizer(rows, |evidence| evidence.similarity, 1e-6);
    let (mut scored, mut owns): (Vec<(f32, &Row<'_>)>, Vec<f32>) = Default::default();
    // Of equals, the newer message comes first.
    let order = |a: &(f32, &Row<'_>), b: &(f32, &Row<'_>)| {
        b.0.total_cmp(&a.0).then_with(|| b.1.stored.0.cmp(&a.1.stored.0))
    };
    let mut least = f32::MIN;
    for thread in rows.chunk_by(|a, b| a.thread == b.thread) {
        owns.clear();
        owns.extend(thread.iter().map(|Row { evidence, .. }| {
            keyword(evidence.bm25) + MEANING * meaning(evidence.similarity)
        }));
        let best = owns.iter().fold(0.0_f32, |best, own| best.max(*own));
        for (at, row) in thread.iter().enumerate() {
            let near = &thread[at.saturating_sub(1)..thread.len().min(at + 2)];
            let is_strong = |Row { evidence, .. }: &Row<'_>| {
                evidence.coverage >= gate.coverage || evidence.similarity >= gate.with_neighbours
            };
            if row.evidence.similarity < gate.similarity && !near.iter().any(is_strong) {
                continue;
            }
            let score = score(thread, &owns, at) + BEST_IN_CONVERSATION * best;
            if score >= least {
                scored.push((score, row));
            }
            if scored.len() > limit.saturating_mul(2) {
                least = scored.select_nth_unstable_by(limit, order).1.0;
                scored.truncate(limit);
            }
        }
    }
    scored.sort_by(order);
    scored
        .into_iter()
        .take(limit)
        .map(|(score, row)| Hit::of(row, row.evidence.piece as usize, score, query))
        .collect()
}

impl Hit {
    pub(crate) fn of(row: &Row<'_>, piece: usize, score: f32, query: &Query) -> Self {
        let (serial, entry) = row.stored;
        let piece = &entry.pieces[piece];
        let gist = piece.meaning.closest(&query.meaning);
        Self {
            serial: *serial,
            place: piece.place.clone(),
            score,
            evidence: row.evidence,
            only_asks: entry.only_asks,
            gist,
        }
    }
}

/// `owns` has the score of each of a conversation's messages by itself.
fn score(thread: &[Row<'_>], owns: &[f32], at: usize) -> f32 {
    let Row { traits, evidence, .. } = &thread[at];
    let own = owns[at];
    let near = |offset| owns.get(at.wrapping_add_signed(offset)).map_or(0.0, |own| own.max(0.0));
    let answers = at > 0 && thread[at - 1].traits.asks;
    (if traits.only_asks { own.min(own * ONLY_A_QUESTION) } else { own })
        + if answers { QUESTION_BEFORE } else { STATEMENT_BEFORE } * near(-1)
        + MESSAGE_AFTER * near(1)
        + TWO_AWAY * near(-2).max(near(2))
        + SPEAKER_NAMED * f32::from(traits.speaker_is_named)
        + MONTH_NAMED * f32::from(traits.month_is_named || traits.is_in_period)
        + LOG_LENGTH * (f32::from(evidence.length) + 1.0).ln()
        - IS_QUESTION * f32::from(traits.asks)
}

/// The best `limit` hits, where one that says what a better one has said counts for less.
pub(crate) fn varied(hits: Vec<Hit>, limit: usize) -> Vec<Hit> {
    let mut left: Vec<(f32, Hit)> = hits.into_iter().map(|hit| (hit.score, hit)).collect();
    let mut chosen = Vec::new();
    while chosen.len() < limit
        && let Some(at) = (0..left.len()).rev().max_by(|&a, &b| left[a].0.total_cmp(&left[b].0))
    {
        let (_, best) = left.remove(at);
        for (worth, hit) in &mut left {
            let repeats = (dot(&hit.gist, &best.gist) - ALIKE).max(0.0) / (1.0 - ALIKE);
            *worth -= REPEAT * repeats * worth.max(0.0);
        }
        chosen.push(best);
    }
    chosen
}

/// Turns a measure into deviations from its mean, so that two unlike measures can be added.
fn standardizer<M: Fn(&Evidence) -> f32>(
    rows: &[Row<'_>],
    measure: M,
    least_spread: f32,
) -> impl Fn(f32) -> f32 + use<M> {
    // The unseen messages count here too, or one match among two would barely stand out.
    let count = rows.len() as f64 + 10.0;
    let values = rows.iter().map(|row| f64::from(measure(&row.evidence)));
    let (sum, squares) =
        values.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
    let mean = sum / count;
    let spread = ((squares / count - mean * mean).sqrt() as f32).max(least_spread);
    move |value| (value - mean as f32) / spread
}
