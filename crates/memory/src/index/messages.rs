//! One owner's entries in memory, and which of them a search reads.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use damda_core::ConversationId;
use damda_store::Entries;
use rayon::prelude::*;

use super::entry::Entry;
use super::evidence::{Evidence, Row, Scan, Traits, Weights, add_keywords, scan};
use super::meaning::{Centre, Meaning};
use super::shortlist::Postings;
use super::terms::Term;
use crate::Reach;

const ROWS_A_TASK: usize = 2048;
const ENTRY_OVERHEAD_BYTES: u64 = 600;
const SHORTLISTED_FOR_EACH: usize = 3;
/// How far to each side ranking looks.
const NEIGHBOURS: usize = 2;

/// A thread's place, and some of its entries with none left out between them.
type Stretch<'a> = (usize, &'a [(i64, Entry)]);

#[derive(Default)]
pub(crate) struct Index {
    /// The epoch and version that it is up to.
    pub(crate) known: (u64, u64),
    /// Each conversation's entries in order, with their serials.
    threads: Vec<Vec<(i64, Entry)>>,
    /// Each conversation's place in `threads`.
    places: HashMap<ConversationId, usize>,
    entries: usize,
    /// About how much memory it takes.
    pub(crate) bytes: u64,
    pub(crate) centre: Centre,
    /// Kept where a shortlist is used.
    postings: Option<Postings>,
    /// Likewise: each message's thread and sequence number, by its serial.
    by_serial: HashMap<i64, (usize, u64)>,
}

pub(crate) struct Query {
    pub(crate) terms: Vec<Term>,
    pub(crate) meaning: Meaning,
    pub(crate) shown: Option<Shown>,
    /// The messages that the database found nearest in meaning, if it was asked.
    pub(crate) nearest: Option<Vec<i64>>,
    /// The times that it may name, in microseconds, the likeliest first.
    pub(crate) periods: Vec<Range<i64>>,
}

/// The messages that a prompt already has, and where others may come from.
#[derive(Clone)]
pub(crate) struct Shown {
    pub(crate) conversation: ConversationId,
    pub(crate) seqs: HashSet<u64>,
    pub(crate) reach: Reach,
    /// The conversations that are for another audience.
    pub(crate) hidden: Vec<ConversationId>,
}

impl Index {
    /// Vectors that `method` did not make are dropped, so that two models' are never compared.
    /// With more than `max_scanned` messages, it prepares for shortlists.
    pub(crate) fn update(&mut self, changes: Entries, method: &str, max_scanned: usize) {
        if changes.epoch != self.known.0 {
            *self = Self::default();
        }
        self.known = (changes.epoch, changes.version);
        let mut unordered = HashSet::new();
        for ((serial, made_by, bytes), written) in changes.entries.into_iter().zip(changes.written)
        {
            let Ok(mut entry) = rmp_serde::from_slice::<Entry>(&bytes) else { continue };
            (entry.at, entry.is_persons) = written;
            if made_by != method {
                entry.pieces.iter_mut().for_each(|piece| piece.meaning = Meaning::default());
            }
            entry.pieces.iter().for_each(|piece| self.centre.add(&piece.meaning));
            self.entries += 1;
            self.bytes += bytes.len() as u64 + ENTRY_OVERHEAD_BYTES;
            let at = *self.places.entry(entry.conversation.clone()).or_insert(self.threads.len());
            self.threads.resize_with(self.places.len(), Vec::new);
            if let Some(postings) = &mut self.postings {
                postings.add(at, &entry);
                self.by_serial.insert(serial, (at, entry.seq));
            }
            let thread = &mut self.threads[at];
            if entry.pieces.is_empty()
                || thread.last().is_some_and(|(_, last)| last.seq >= entry.seq)
            {
                unordered.insert(at);
            }
            thread.push((serial, entry));
        }
        for at in unordered {
            let thread = &mut self.threads[at];
            // Of two entries for one message, the later stays.
            thread.reverse();
            thread.sort_by_key(|(_, entry)| entry.seq);
            thread.dedup_by_key(|(_, entry)| entry.seq);
            thread.retain(|(_, entry)| !entry.pieces.is_empty());
        }
        if self.postings.is_none() && self.entries > max_scanned {
            let mut all: Vec<_> = self.threads.iter().flatten().collect();
            all.sort_unstable_by_key(|(serial, _)| serial);
            let postings = self.postings.insert(Postings::default());
            for (serial, entry) in all {
                let at = self.places[&entry.conversation];
                postings.add(at, entry);
                self.by_serial.insert(*serial, (at, entry.seq));
            }
        }
    }

    pub(crate) fn entry(&self, conversation: &ConversationId, seq: u64) -> Option<&Entry> {
        let thread = &self.threads[*self.places.get(conversation)?];
        Some(&thread[thread.binary_search_by_key(&seq, |(_, entry)| entry.seq).ok()?].1)
    }

    /// What to ask the database's index for, if its answer would spare a scan.
    pub(crate) fn probe_for(&self, query: &Query) -> Option<Vec<i8>> {
        self.postings.as_ref().filter(|_| query.only_in().is_none())?;
        Some(self.centre.probe(&query.meaning).direction())
            .filter(|probe| probe.iter().any(|&number| number != 0))
    }

    /// About how many messages a search goes through.
    pub(crate) fn reads_for(&self, query: &Query) -> usize {
        let length = |id| self.places.get(id).map_or(0, |&at| self.threads[at].len());
        query.only_in().map_or(self.entries, length)
    }

    /// A row for each message that is not shown and may be among the best `limit`, in
    /// conversations' order. Rarity is counted within this owner's messages alone.
    pub(crate) fn rows(&self, query: &Query, limit: usize) -> Vec<Row<'_>> {
        // Keywords alone would miss what matches only in meaning.
        let has_shortlist = query.nearest.is_some() || query.meaning.directions().next().is_none();
        let postings = self
            .postings
            .as_ref()
            .filter(|_| has_shortlist && query.only_in().is_none() && query.periods.is_empty());
        let known = postings.map(|postings| {
            Weights::new(&query.terms, postings.size(), |at| postings.with(query.terms[at]).len())
        });
        let own =
            query.shown.as_ref().and_then(|shown| self.places.get(&shown.conversation)).copied();
        let whole = |at: usize| (at, self.threads[at].as_slice());
        let mut stretches: Vec<Stretch<'_>> = match postings.zip(known.as_ref()) {
            Some((postings, weights)) => {
                let shown = query.shown.as_ref().map_or(0, |shown| shown.seqs.len());
                let wanted = limit.saturating_mul(SHORTLISTED_FOR_EACH).saturating_add(shown);
                let nearest =
                    query.nearest.iter().flatten().filter_map(|serial| self.by_serial.get(serial));
                self.around(
                    postings.best(&query.terms, &weights.each, wanted).chain(nearest.copied()),
                )
            }
            None if query.only_in().is_some() => Vec::from_iter(own.map(whole)),
            None => (0..self.threads.len()).map(whole).collect(),
        };
        let hidden = query.shown.iter().flat_map(|shown| &shown.hidden);
        let hidden: HashSet<&usize> = hidden.filter_map(|id| self.places.get(id)).collect();
        stretches.retain(|(at, _)| !hidden.contains(at));
        let mut rows = Vec::with_capacity(stretches.iter().map(|(_, entries)| entries.len()).sum());
        for (thread, (at, entries)) in (0..).zip(stretches) {
            let shown = query.shown.as_ref().filter(|_| own == Some(at));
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

        let total = |count: &dyn Fn(&Scan) -> usize| scans.iter().map(count).sum::<usize>();
        let weights = known.unwrap_or_else(|| {
            let size = (total(&|scan| scan.pieces), total(&|scan| scan.words));
            Weights::new(&query.terms, size, |at| total(&|scan| scan.frequency[at] as usize))
        });
        rows.par_chunks_mut(ROWS_A_TASK)
            .zip(scans)
            .for_each(|(rows, scan)| add_keywords(rows, scan, &weights));
        let is_in = |row: &Row<'_>, period: &Range<i64>| period.contains(&row.stored.1.at);
        if let Some(period) = query.periods.iter().find(|it| rows.iter().any(|row| is_in(row, it)))
        {
            for row in rows.iter_mut().filter(|row| is_in(row, period)) {
                row.traits.is_in_period = true;
            }
        }
        rows
    }

    /// These messages, each a thread and a sequence number, with their neighbours.
    fn around(&self, messages: impl Iterator<Item = (usize, u64)>) -> Vec<Stretch<'_>> {
        let find = |(at, seq): (usize, u64)| {
            Some((at, self.threads[at].binary_search_by_key(&seq, |(_, entry)| entry.seq).ok()?))
        };
        let mut found: Vec<(usize, usize)> = messages.filter_map(find).collect();
        found.sort_unstable();
        let groups = found.chunk_by(|a, b| a.0 == b.0 && b.1 - a.1 <= 2 * NEIGHBOURS + 1);
        let stretches = groups.map(|near| {
            let (at, first) = near[0];
            let (_, last) = near[near.len() - 1];
            let thread = &self.threads[at];
            (at, &thread[first.saturating_sub(NEIGHBOURS)..thread.len().min(last + NEIGHBOURS + 1)])
        });
        stretches.collect()
    }
}

impl Query {
    fn only_in(&self) -> Option<&ConversationId> {
        let shown = self.shown.as_ref().filter(|shown| shown.reach == Reach::Conversation);
        shown.map(|shown| &shown.conversation)
    }
}
