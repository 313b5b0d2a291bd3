//! Search among one owner's messages, by keyword and meaning together.

use std::ops::Range;

use damda_core::{Conversation, Message, OwnerId, Part, Status, tokens};
use jiff::Timestamp;
use jiff::civil::Date;
use tokio::sync::OwnedRwLockReadGuard;

use crate::compute::compute;
use crate::error::{Result, model_failed};
use crate::index::meaning::Meaning;
use crate::index::messages::{Index, Query, Shown};
use crate::index::rank::{self, Gate, Hit};
use crate::index::terms;
use crate::indexing;
use crate::wording::period;
use crate::{Memory, MemoryError};

/// A person who searches can skip a weak match. A model would be misled by one.
const SEARCH: Gate = Gate { coverage: f32::MIN_POSITIVE, similarity: 0.3, with_neighbours: 0.3 };
const RERANKED: usize = 30;
const RERANK_WEIGHT: f32 = 0.4;
const QUERY_TOKENS: u32 = 1000;

/// A search of this many messages costs less than handing it to another thread.
const MAX_BRIEF_SEARCH: usize = 128;

/// With more messages than this, a search by keyword alone scores only a shortlist.
const MAX_SCANNED_BY_KEYWORD: usize = 2000;
/// The vectors that a database's index adds to a shortlist.
const NEAREST: u32 = 200;

/// A message that search found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Found {
    /// Its conversation.
    pub conversation: Conversation,
    /// The whole message.
    pub message: Message,
    /// The piece of it, or of its attachment, that matched best.
    pub excerpt: String,
    /// Higher is better; comparable only within one search.
    pub score: f32,
    /// The part and the byte at which the excerpt begins. Not part of the stable API.
    #[doc(hidden)]
    pub place: (usize, usize),
}

impl Memory {
    /// The owner's messages that match `query`, best first. It indexes what is new beforehand.
    pub async fn search(&self, owner: &OwnerId, query: &str, limit: usize) -> Result<Vec<Found>> {
        self.index(owner).await?;
        self.best(owner, query, self.query(query, true).await?, limit, &mut Vec::new()).await
    }

    /// Whether it searches by meaning too.
    pub fn embeds(&self) -> bool {
        self.embedder.is_some()
    }

    /// Whether this owner's index is in memory, as it is for a while after a search or a recall.
    pub fn has_searched(&self, owner: &OwnerId) -> bool {
        self.indexes.has(owner)
    }

    /// As [`search`](Self::search), for a caller who cannot wait: with much still to embed, or an
    /// embedding model that fails, it goes by keyword and says so in `notes`.
    pub async fn search_now(
        &self,
        owner: &OwnerId,
        query: &str,
        limit: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Found>> {
        let prepared = self.prepare(owner, query, None, notes).await?;
        self.best(owner, query, prepared, limit, notes).await
    }

    async fn best(
        &self,
        owner: &OwnerId,
        text: &str,
        query: Query,
        limit: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Found>> {
        let candidates = if self.reranker.is_some() { limit.max(RERANKED) } else { limit };
        // Some hits may turn out to be failed or superseded messages.
        let wanted = candidates.saturating_mul(2).saturating_add(8);
        let ranking = move |index: &Index, query: &Query| {
            rank::best(&index.rows(query, wanted), query, wanted, SEARCH)
        };
        let hits = self.in_index(owner, query, ranking).await?;
        let loaded = self.load(owner, hits, candidates).await?;
        let mut found: Vec<Found> = loaded.into_iter().map(|(_, found)| found).collect();
        if let Err(error) = self.rerank(text, &mut found).await {
            notes.push(format!("the results were not ranked again: {error}"));
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The first ranking keeps a say, since only it knows of dates and of neighbouring messages.
    async fn rerank(&self, query: &str, found: &mut [Found]) -> Result<()> {
        let Some(reranker) = self.reranker.as_ref().filter(|_| found.len() > 1) else {
            return Ok(());
        };
        let count = found.len().min(RERANKED);
        let texts = found[..count].iter().map(|found| match &found.message.name {
            Some(name) => format!("{name}: {}", found.excerpt),
            None => found.excerpt.clone(),
        });
        let logits =
            reranker.rerank(tokens::prefix(query, QUERY_TOKENS).into(), texts.collect()).await?;
        // No score falls, so those that were not read again stay behind.
        let least = logits.iter().copied().fold(f32::MAX, f32::min);
        for (found, logit) in found.iter_mut().zip(logits) {
            found.score += RERANK_WEIGHT * (logit - least);
        }
        found[..count].sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(())
    }

    /// Indexes as far as is quick, and makes the query.
    pub(crate) async fn prepare(
        &self,
        owner: &OwnerId,
        text: &str,
        shown: Option<&Shown>,
        notes: &mut Vec<String>,
    ) -> Result<Query> {
        let by_meaning = async {
            let (query, behind) = tokio::join!(
                self.in_time(self.query(text, true)),
                self.index_for_turn(owner, shown)
            );
            if let behind @ 1.. = behind? {
                notes.push(match behind {
                    1 => "1 message is found by keyword alone until it is indexed".into(),
                    _ => format!(
                        "{behind} messages are found by keyword alone until they are indexed"
                    ),
                });
            }
            query
        };
        match by_meaning.await {
            Err(MemoryError::Model(error)) => {
                notes.push(format!("recall used keywords alone: {error}"));
                self.query(text, false).await
            }
            query => query,
        }
    }

    /// Fails as the embedding model would, if that keeps a turn waiting too long.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(patience) = self.patience else { return work.await };
        tokio::time::timeout(patience, work).await.unwrap_or_else(|_| {
            let secs = patience.as_secs_f32();
            Err(model_failed(format!("the embedding model gave no answer within {secs} s")))
        })
    }

    pub(crate) async fn query(&self, text: &str, by_meaning: bool) -> Result<Query> {
        let text = tokens::prefix(text.trim(), QUERY_TOKENS);
        let vector = match self.embedder.as_ref().filter(|_| by_meaning && !text.is_empty()) {
            Some(embedder) => embedder.embed(vec![text.to_owned()]).await?.pop(),
            None => None,
        };
        let meaning =
            vector.map_or_else(Meaning::default, |vector| Meaning::new(&[(text, &vector)]));
        Ok(Query {
            terms: terms::of_query(text),
            meaning,
            shown: None,
            nearest: None,
            periods: self.periods(text),
        })
    }

    fn periods(&self, text: &str) -> Vec<Range<i64>> {
        let today = self.timezone.to_datetime(Timestamp::now()).date();
        let start =
            |day: Date| Some(self.timezone.to_timestamp(day.at(0, 0, 0, 0)).ok()?.as_microsecond());
        let days = period::named(text, today).into_iter().flatten();
        days.filter_map(|days| Some(start(days.start)?..start(days.end)?)).collect()
    }

    pub(crate) async fn in_index<T: Send + 'static>(
        &self,
        owner: &OwnerId,
        mut query: Query,
        search: impl FnOnce(&Index, &Query) -> T + Send + 'static,
    ) -> Result<T> {
        let index = self.current_index(owner).await?;
        let method = indexing::method(self.embedder.as_deref());
        if let Some(probe) = index.probe_for(&query) {
            query.nearest = self.store.nearest(owner, &method, probe, NEAREST).await?;
        }
        let is_brief = index.reads_for(&query) <= MAX_BRIEF_SEARCH;
        compute(is_brief, move || search(&index, &query)).await
    }

    /// The owner's index in memory, with all the entries that the database has.
    pub(crate) async fn current_index(
        &self,
        owner: &OwnerId,
    ) -> Result<OwnedRwLockReadGuard<Index>> {
        let mut index = self.indexes.get(owner).write_owned().await;
        let changes = self.store.entries(owner, index.known).await?;
        let method = indexing::method(self.embedder.as_deref());
        let max_scanned = match &self.embedder {
            None => MAX_SCANNED_BY_KEYWORD,
            Some(_) if self.store.indexes_vectors() => self.settings.max_exact_messages as usize,
            Some(_) => usize::MAX,
        };
        let is_brief = changes.entries.len() <= MAX_BRIEF_SEARCH;
        let updating = move || {
            index.update(changes, &method, max_scanned);
            index.downgrade()
        };
        let index = compute(is_brief, updating).await?;
        self.indexes.resize(owner, index.bytes);
        Ok(index)
    }

    /// The database has the last word on whose a message is, and on whether it still counts.
    pub(crate) async fn load(
        &self,
        owner: &OwnerId,
        hits: Vec<Hit>,
        limit: usize,
    ) -> Result<Vec<(i64, Found)>> {
        let stored =
            self.store.searchable(owner, hits.iter().map(|hit| hit.serial).collect()).await?;
        let mut hits = hits.into_iter();
        let mut found = Vec::new();
        for row in stored
            .into_iter()
            .filter(|row| matches!(row.message.status, Status::Active | Status::Summarized))
            .take(limit)
        {
            let Some(Hit { place, score, .. }) = hits.find(|hit| hit.serial == row.serial) else {
                continue;
            };
            let excerpt =
                self.excerpt(owner, &row.message, place.part, place.bytes.clone()).await?;
            found.push((
                row.serial,
                Found {
                    conversation: row.conversation,
                    message: row.message,
                    excerpt,
                    score,
                    place: (place.part, place.bytes.start),
                },
            ));
        }
        Ok(found)
    }

    /// A stretch of a part's searchable text. Not part of the stable API.
    #[doc(hidden)]
    pub async fn excerpt(
        &self,
        owner: &OwnerId,
        message: &Message,
        part: usize,
        bytes: Range<usize>,
    ) -> Result<String> {
        let Some(part) = message.parts.get(part) else { return Ok(String::new()) };
        let text = self.part_text(owner, part).await?;
        let piece = text
            .get(bytes.start..text.floor_char_boundary(bytes.end))
            .unwrap_or_default()
            .trim_end();
        Ok(match part {
            Part::Media(media) if bytes.start > 0 => format!("{}: …{piece}", media.name),
            _ => piece.to_owned(),
        })
    }
}
