//! Makes the search entries that are missing or were made by another model.

use std::sync::Arc;
use std::time::Instant;

use damda_core::{Embedder, OwnerId, Part, Status};
use damda_store::{Backlog, Searchable, Unindexed};

use crate::Memory;
use crate::compute::compute;
use crate::error::{Result, model_failed};
use crate::index::entry::{self, Entry};
use crate::index::meaning::Meaning;
use crate::index::messages::Shown;

/// Names the entry format and the keyword rules. Changing it indexes everything again.
const KEYWORDS: &str = "v3";
const BATCH: u32 = 256;
/// Fewer than this wait for more, since a batch costs little more than one message.
const MIN_BACKGROUND_BATCH: u64 = 8;
/// With more messages than this to embed, a turn goes on by keyword rather than wait.
const MAX_MESSAGES_IN_A_TURN: usize = 64;
/// Likewise with more text than this, where the background will embed it.
const MAX_BYTES_IN_A_TURN: usize = 16 << 10;

/// A message, with the searchable text of each of its parts.
type WithTexts = (Unindexed, Vec<String>);

fn text_bytes((_, texts): &WithTexts) -> usize {
    texts.iter().map(String::len).sum()
}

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

    /// What is still to be done for each owner. Not part of the stable API.
    #[doc(hidden)]
    pub async fn backlogs(&self) -> Result<Vec<Backlog>> {
        Ok(self.store.backlogs(&method(self.embedder.as_deref())).await?)
    }

    /// Whether a turn has found enough for [`index`](Self::index) to do, since this was last asked.
    /// Not part of the stable API.
    #[doc(hidden)]
    pub fn take_index_due(&self, owner: &OwnerId) -> bool {
        self.due_indexes.remove(owner).is_some()
    }

    /// Whether a turn would leave some of it unindexed. Not part of the stable API.
    #[doc(hidden)]
    pub fn is_too_much_for_a_turn(backlog: &Backlog) -> bool {
        backlog.has_attachments || backlog.messages > MAX_MESSAGES_IN_A_TURN as u64
    }

    /// Indexes as far as is quick, and counts the messages that only their keywords find. Those in
    /// the prompt can wait, since recall passes them over.
    pub(crate) async fn index_for_turn(
        &self,
        owner: &OwnerId,
        shown: Option<&Shown>,
    ) -> Result<u64> {
        let embedder = self.embedder.as_deref();
        let limit = MAX_MESSAGES_IN_A_TURN + shown.map_or(0, |shown| shown.seqs.len());
        let (count, some) = self.store.unindexed(owner, &[method(embedder)], limit as u32).await?;
        let is_shown = |Unindexed { source: row, .. }: &&Unindexed| {
            shown.is_some_and(|shown| {
                shown.conversation == row.conversation.id && shown.seqs.contains(&row.message.seq)
            })
        };
        if count >= MIN_BACKGROUND_BATCH {
            self.due_indexes.insert(owner.clone(), ());
        }
        let wanted = count - some.iter().filter(is_shown).count() as u64;
        if wanted == 0 {
            return Ok(0);
        }
        if embedder.is_some() && wanted > MAX_MESSAGES_IN_A_TURN as u64 {
            return self.index_keywords(owner).await.map(|()| wanted);
        }
        if embedder.is_none() || self.patience.is_none() {
            return self.index(owner).await.map(|()| 0);
        }
        // This does not wait for the background's pass, which may be in the middle of a long file.
        let unseen = some.iter().filter(|it| !is_shown(it)).cloned().collect();
        let mut now = self.with_texts(unseen).await?;
        now.sort_by_key(text_bytes);
        let mut bytes = 0;
        let later = now.split_off(
            now.iter()
                .take_while(|it| {
                    bytes += text_bytes(it);
                    bytes <= MAX_BYTES_IN_A_TURN
                })
                .count(),
        );
        let embedded = self.in_time(self.put_entries(owner, embedder, now)).await;
        if embedded.is_err() || !later.is_empty() {
            self.due_indexes.insert(owner.clone(), ());
            self.index_keywords(owner).await?;
        }
        embedded.map(|_| later.len() as u64)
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
            let read = self.with_texts(std::mem::take(&mut batch)).await?;
            // A message that changed meanwhile is not counted, and comes again.
            done += self.put_entries(owner, embedder, read).await?;
            if done < total {
                batch = self.store.unindexed_counting_to(owner, good_enough, BATCH, 1).await?.1;
            }
            if total > u64::from(BATCH) / 4 {
                (self.on_progress)(if batch.is_empty() { total } else { done }, total);
            }
        }
        Ok(())
    }

    async fn with_texts(&self, batch: Vec<Unindexed>) -> Result<Vec<WithTexts>> {
        let mut read = Vec::new();
        for message in batch {
            let texts = self.part_texts(&message.source).await?;
            read.push((message, texts));
        }
        Ok(read)
    }

    /// Makes and stores these messages' entries, and counts those that were still wanted.
    async fn put_entries(
        &self,
        owner: &OwnerId,
        embedder: Option<&dyn Embedder>,
        batch: Vec<WithTexts>,
    ) -> Result<u64> {
        if batch.is_empty() {
            return Ok(0);
        }
        let is_brief = batch.iter().map(text_bytes).sum::<usize>() <= MAX_BYTES_IN_A_TURN;
        let timezone = self.timezone.clone();
        let splitting = move || {
            let split = |(message, texts): WithTexts| {
                let (entry, sentences) = Entry::new(&message.source, &texts, &timezone);
                ((message, entry), sentences)
            };
            batch.into_iter().map(split).unzip()
        };
        let (mut entries, sentences): (Vec<_>, Vec<_>) = compute(is_brief, splitting).await?;
        let sentences: Vec<Vec<String>> = sentences.into_iter().flatten().collect();
        let vectors = match embedder.filter(|_| !sentences.is_empty()) {
            Some(embedder) => embed_each(embedder, sentences.concat()).await?,
            None => Vec::new(),
        };
        let is_interim = embedder.is_none() && self.embedder.is_some();
        let encoding = move || {
            let mut vectors = vectors.iter().map(Vec::as_slice);
            let pieces = entries.iter_mut().flat_map(|(_, entry)| &mut entry.pieces);
            for (piece, sentences) in pieces.zip(&sentences) {
                let embedded: Vec<_> =
                    sentences.iter().map(String::as_str).zip(&mut vectors).collect();
                piece.meaning = Meaning::new(&embedded);
            }
            let encode = |(message, entry): &(Unindexed, Entry)| {
                let bytes = rmp_serde::to_vec(entry).expect("plain data always encodes");
                if is_interim { message.interim_entry(bytes) } else { message.entry(bytes) }
            };
            entries.iter().map(encode).collect()
        };
        let encoded = compute(is_brief, encoding).await?;
        Ok(self.store.put_entries(owner, &method(embedder), encoded).await?)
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

async fn embed_each(embedder: &dyn Embedder, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
    let count = texts.len();
    let vectors = embedder.embed(texts).await?;
    if vectors.len() != count {
        let (name, given) = (embedder.name(), vectors.len());
        return Err(model_failed(format!("{name} gave {given} vectors for {count} texts")));
    }
    Ok(vectors)
}
