//! Chooses the messages that are worth a place in a prompt, each with those that it needs beside it.

use std::collections::HashMap;

use super::changes;
use super::evidence::Row;
use super::messages::{Index, Query};
use super::rank::{self, Gate, Hit};

const GATE: Gate = Gate { coverage: 0.3, similarity: 0.35, with_neighbours: 0.5 };
/// A message that is not itself close in meaning needs this share of the best score.
const SHARE_OF_BEST: f32 = 0.5;
/// Only vectors can tell that a hit repeats another, and so need more to choose from.
const RANKED_WITH_VECTORS: usize = 200;
const CANDIDATES: usize = 24;
/// Each is checked for changes, which reads all later messages.
const MAX_EXCERPTS: usize = 12;
/// A question that is not personal needs a match of this similarity, with a share for its keywords.
const CLEAR: f32 = 0.49;
const VERY_CLEAR: f32 = 0.72;
const COVERAGE_WEIGHT: f32 = 0.3;
const CLEAR_COVERAGE: f32 = 0.7;
const MAX_FROM_PERIOD: usize = 40;
/// An answer of up to this many terms may mean nothing without its question.
const SHORT_ANSWER_TERMS: u16 = 40;

/// What a message seems to be about.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subject {
    /// The speaker, or an earlier talk.
    Personal,
    /// Knowledge, or a piece of work, that needs nothing of the past.
    General,
    Unknown,
}

/// What kind of message is being answered.
#[derive(Clone, Copy)]
pub(crate) struct Intent {
    pub(crate) subject: Subject,
    /// It asks what was said or done in the period that it names.
    pub(crate) lists_period: bool,
}

/// Groups of hits, the best first. Each group opens with its match, and is given whole or not at all.
pub(crate) fn for_prompt(index: &Index, query: &Query, intent: Intent) -> Vec<Vec<Hit>> {
    let has_vector = query.meaning.directions().next().is_some();
    let wanted = if has_vector { RANKED_WITH_VECTORS } else { CANDIDATES };
    let rows = index.rows(query, wanted);
    let mut hits = rank::varied(rank::best(&rows, query, wanted, GATE), CANDIDATES);
    let best = hits.first().map_or(0.0, |best| best.score);
    hits.retain(|hit| {
        hit.score >= best.min(best * SHARE_OF_BEST) || hit.evidence.similarity >= GATE.similarity
    });
    if intent.subject != Subject::Personal && has_vector {
        let is_clear = |hit: &Hit| is_clear(hit, intent.subject);
        let is_any_clear = hits.iter().any(is_clear);
        hits.retain(|hit| is_any_clear && (hit.score >= best * SHARE_OF_BEST || is_clear(hit)));
    }
    hits.truncate(MAX_EXCERPTS);

    let places: HashMap<i64, usize> = rows
        .iter()
        .enumerate()
        .filter(|(_, row)| hits.iter().any(|hit| hit.serial == row.stored.0))
        .map(|(at, row)| (row.stored.0, at))
        .collect();
    let with_companions = |hit: Hit| {
        let at = places[&hit.serial];
        let mut companions = Vec::from_iter(question_before(&rows, at));
        if !rows[at].traits.only_asks {
            companions.extend(changes::of(&hit, &rows[at], &rows, &index.centre));
        }
        let score = hit.score;
        let companions =
            companions.into_iter().map(|(row, piece)| Hit::of(row, piece, score, query));
        (rows[at].traits.is_in_period, std::iter::once(hit).chain(companions).collect::<Vec<_>>())
    };
    let groups = hits.into_iter().map(with_companions);
    if !intent.lists_period {
        return groups.map(|(_, group)| group).collect();
    }
    // The date in a question may be that of an event, so the best match from another time stays.
    let (leading, rest): (Vec<_>, Vec<_>) = groups
        .enumerate()
        .partition(|(rank, (is_in_period, _))| *rank == 0 || (*rank < 3 && *is_in_period));
    let groups =
        |ranked: Vec<(usize, (bool, Vec<Hit>))>| ranked.into_iter().map(|(_, (_, group))| group);
    let of_period = from_period(&rows, query).into_iter().map(|hit| vec![hit]);
    groups(leading).chain(of_period).chain(groups(rest).take(2)).collect()
}

/// Whether it shows that a subject has come up before, though the question does not say so.
fn is_clear(hit: &Hit, subject: Subject) -> bool {
    let (similarity, coverage) = (hit.evidence.similarity, hit.evidence.coverage.min(1.0));
    // Two questions of the same form are close, whatever they ask.
    let least = if subject == Subject::General || hit.only_asks { VERY_CLEAR } else { CLEAR };
    similarity + COVERAGE_WEIGHT * coverage >= least || coverage >= CLEAR_COVERAGE
}

fn question_before<'r, 'a>(rows: &'r [Row<'a>], at: usize) -> Option<(&'r Row<'a>, usize)> {
    let (answer, before) = (&rows[at], &rows[at.checked_sub(1)?]);
    let is_its_question = before.thread == answer.thread
        && before.traits.asks
        && answer.stored.1.seq - before.stored.1.seq <= 2
        && answer.evidence.piece == 0
        && answer.evidence.length <= SHORT_ANSWER_TERMS;
    is_its_question.then(|| (before, before.stored.1.pieces.len() - 1))
}

/// What people wrote in the period: first what is close to the question, or unlike the rest.
fn from_period(rows: &[Row<'_>], query: &Query) -> Vec<Hit> {
    let mut frequency = HashMap::new();
    let within: Vec<&Row<'_>> =
        rows.iter().filter(|row| row.traits.is_in_period && row.stored.1.is_persons).collect();
    let terms = |row: &Row<'_>| row.stored.1.pieces[row.evidence.piece as usize].terms.clone();
    for term in within.iter().flat_map(|row| terms(row)) {
        *frequency.entry(term).or_insert(0.0_f32) += 1.0;
    }
    let mut scored: Vec<(f32, &Row<'_>)> = within
        .into_iter()
        .map(|row| {
            let rarity: f32 = terms(row).iter().map(|term| 1.0 / frequency[term]).sum();
            (rarity.ln_1p() / 4.0 + row.evidence.similarity + row.evidence.coverage, row)
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.into_iter().take(MAX_FROM_PERIOD);
    best.map(|(score, row)| Hit::of(row, row.evidence.piece as usize, score, query)).collect()
}
