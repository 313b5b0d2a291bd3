//! Makes the search entries that are missing or were made by another model.

use std::sync::Arc;
use std::time::Instant;

use damda_core::{Embedder, OwnerId, Part, Status};
use damda_store::{Searchable, Unindexed};

use crate::Memory;
use crate::error::{Result, model_failed};
use crate::index::entry::{self, Entry};
use crate::index::meaning::Meaning;
use crate::index::messages::Shown;

/// Names the entry format and the keyword rules. Changing it indexes everything again.
const KEYWORDS: &str = "v3";
const BATCH: u32 = 256;

pub(crate) fn method(embedder: Option<&dyn Embedder>) -> String {
    embedder.map_or_else(|| KEYWORDS.into(), |embedder| format!("{KEYWORDS} {}", embedder.name()))
}

impl Memory {
    /// Brings an owner's index up to date. Searching does this by itself; call it after a turn to
    /// take the work out of the next one. It can be stopped and resumed.
    ///
    /// If the embedding model fails, the error is returned and the messages are still indexed by
    /// keyword.
    pub async fn index(&self, owner: &OwnerId) -> Result<()> {
        let asked = Instant::now();
        let gate = self.indexed_at.get_with_by_ref(owner, Arc::default);
        let mut indexed_at = gate.lock().await;
        // A pass that began while this one waited has done its work.
        if *indexed_at > Some(asked) {
            return Ok(());
        }
        let began = Instant::now();
        let embedder = self.embedder.as_deref();
        let outcome = self.index_with(owner, embedder, &[method(embedder)]).await;
        if outcome.is_err() && embedder.is_some() {
            self.index_keywords(owner).await?;
        }
        *indexed_at = outcome.is_ok().then_some(began);
        outcome
    }

    /// Brings a large owner's vectors into the database's own index, where it has one. The first time
    /// may take minutes, and search is exact until then. Not part of the stable API.
    #[doc(hidden)]
    pub async fn index_vectors(&self, owner: &OwnerId) -> Result<()> {
        let store = &self.store;
        let method = method(self.embedder.as_deref());
        if !self.embeds() || !store.indexes_vectors() {
            return Ok(());
        }
        let gate = self.vector_gates.get_with_by_ref(owner, Arc::default);
        // Others' turns need not queue behind a long build; the next one catches up.
        let Ok(mut is_large) = gate.try_lock() else { return Ok(()) };
        *is_large =
            *is_large || store.has_more_than(owner, self.settings.max_exact_messages).await?;
        if !*is_large {
            return Ok(());
        }
        while let Some(batch) = store.unindexed_vectors(owner, &method).await? {
            let mut vectors = Vec::new();
            for (serial, bytes) in batch.entries {
                let pieces = rmp_serde::from_slice::<Entry>(&bytes)
                    .map(|entry| entry.pieces)
                    .unwrap_or_default();
                vectors.extend(
                    pieces
                        .iter()
                        .flat_map(|piece| piece.meaning.directions())
                        .map(|vector| (serial, vector)),
                );
            }
            store.put_vectors(owner, &method, batch.versions, vectors).await?;
        }
        Ok(store.build_vector_index(owner).await?)
    }

    /// How many of an owner's messages [`index`](Self::index) has yet to do.
    pub async fn unindexed(&self, owner: &OwnerId) -> Result<u64> {
        Ok(self.store.unindexed(owner, &[method(self.embedder.as_deref())], 0).await?.0)
    }

    /// The same, but 0 if the prompt has them all: recall would pass them over.
    pub(crate) async fn backlog(&self, owner: &OwnerId, shown: Option<&Shown>) -> Result<u64> {
        let limit = shown.map_or(0, |shown| shown.seqs.len() as u32);
        let methods = [method(self.embedder.as_deref())];
        let (count, some) = self.store.unindexed(owner, &methods, limit).await?;
        let is_shown = |Unindexed { source: row, .. }: &&Unindexed| {
            shown.is_some_and(|shown| {
                shown.conversation == row.conversation.id && shown.seqs.contains(&row.message.seq)
            })
        };
        Ok(if some.iter().filter(is_shown).count() as u64 == count { 0 } else { count })
    }

    pub(crate) async fn index_keywords(&self, owner: &OwnerId) -> Result<()> {
        self.index_with(owner, None, &[method(None), method(self.embedder.as_deref())]).await
    }

    async fn index_with(
        &self,
        owner: &OwnerId,
        embedder: Option<&dyn Embedder>,
        good_enough: &[String],
    ) -> Result<()> {
        // Counted once, so that messages arriving meanwhile cannot keep this going.
        let (total, mut batch) = self.store.unindexed(owner, good_enough, BATCH).await?;
        let mut done = 0;
        while !batch.is_empty() {
            let mut entries = Vec::new();
            let mut texts = Vec::new();
            for Unindexed { source, .. } in &batch {
                let (entry, pieces) =
                    Entry::new(source, &self.part_texts(source).await?, &self.timezone);
                entries.push(entry);
                texts.extend(pieces);
            }
            if let Some(embedder) = embedder.filter(|_| !texts.is_empty()) {
                let sentences = texts.concat();
                let count = sentences.len();
                let vectors = embedder.embed(sentences).await?;
                if vectors.len() != count {
                    return Err(model_failed(format!(
                        "{} gave {} vectors for {count} texts",
                        embedder.name(),
                        vectors.len()
                    )));
                }
                let mut vectors = vectors.iter().map(Vec::as_slice);
                for (piece, sentences) in
                    entries.iter_mut().flat_map(|entry| &mut entry.pieces).zip(&texts)
                {
                    let embedded: Vec<_> =
                        sentences.iter().map(String::as_str).zip(&mut vectors).collect();
                    piece.meaning = Meaning::new(&embedded);
                }
            }
            let encoded = batch.iter().zip(&entries).map(|(found, entry)| {
                found.entry(rmp_serde::to_vec(entry).expect("plain data always encodes"))
            });
            // A message that changed meanwhile is not counted, and comes again.
            done += self.store.put_entries(owner, &method(embedder), encoded.collect()).await?;
            batch.clear();
            if done < total {
                batch = self.store.unindexed_counting_to(owner, good_enough, BATCH, 1).await?.1;
            }
            if total > u64::from(BATCH) / 4 {
                (self.on_progress)(if batch.is_empty() { total } else { done }, total);
            }
        }
        Ok(())
    }

    /// The searchable text of each part of a message; none if it no longer counts.
    async fn part_texts(&self, found: &Searchable) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        if matches!(found.message.status, Status::Failed | Status::Superseded) {
            return Ok(texts);
        }
        for part in &found.message.parts {
            texts.push(self.part_text(&found.conversation.owner, part).await?);
        }
        Ok(texts)
    }

    pub(crate) async fn part_text(&self, owner: &OwnerId, part: &Part) -> Result<String> {
        let attachment = match part {
            Part::Media(media) => self.store.media_text(owner, media.hash).await?.flatten(),
            _ => None,
        };
        Ok(entry::text_of(part, &attachment.unwrap_or_default()))
    }
}
