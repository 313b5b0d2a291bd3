//! The three tiers together: a cache of windows, the database, and search.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use damda_core::{ContentHash, Conversation, ConversationId, Embedder, Message, OwnerId, Reranker};
use damda_store::{OwnerName, Page, Rewind, SharedCache, Store, Window};
use jiff::tz::TimeZone;
use moka::sync::Cache;
use tokio::sync::Mutex;

use crate::Settings;
use crate::error::Result;
use crate::index::terms::Term;
use crate::index_cache::IndexCache;

/// The sorted keywords of each passage of a document.
type PassageTerms = Arc<[Vec<Term>]>;

/// About 64 MB of text across the conversations in use.
const CACHED_TOKENS: u64 = 16_000_000;
const CACHED_OWNERS: u64 = 4096;
const IDLE: Duration = Duration::from_secs(1800);
/// Read beyond `max_recent_messages`, for a newest turn with many tool calls.
const SPARE_MESSAGES: u32 = 100;

/// The memory of any number of owners. Make one and share it; it needs a Tokio runtime.
pub struct Memory {
    pub(crate) store: Arc<Store>,
    pub(crate) settings: Settings,
    pub(crate) timezone: TimeZone,
    pub(crate) embedder: Option<Arc<dyn Embedder>>,
    pub(crate) reranker: Option<Arc<dyn Reranker>>,
    pub(crate) indexes: IndexCache,
    /// How long a turn waits for the embedding model.
    pub(crate) patience: Option<Duration>,
    /// When the last whole pass of indexing began; locked during one.
    pub(crate) indexed_at: Cache<OwnerId, Arc<Mutex<Option<Instant>>>>,
    /// The owners for whom a turn has found a batch of messages waiting to be indexed.
    pub(crate) due_indexes: Cache<OwnerId, ()>,
    /// Whether an owner is known to be large; locked while their vectors are copied.
    pub(crate) vector_gates: Cache<OwnerId, Arc<Mutex<bool>>>,
    /// By the document's owner, hash and length of text.
    pub(crate) passage_terms: Cache<(OwnerId, ContentHash, usize), PassageTerms>,
    pub(crate) on_progress: Box<dyn Fn(u64, u64) + Send + Sync>,
    windows: Cache<ConversationId, Arc<Window>>,
    /// Takes the place of `windows`.
    shared_cache: Option<Arc<dyn SharedCache>>,
}

impl Memory {
    /// Opens or creates a SQLite database. It searches by keyword until it is given an embedder.
    pub fn open(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        Ok(Self::on_store(Arc::new(Store::sqlite(path.as_ref())?), settings))
    }

    /// For Damda's own crates; not part of the stable API.
    #[doc(hidden)]
    pub fn on_store(store: Arc<Store>, settings: Settings) -> Self {
        let weigh = |_: &ConversationId, window: &Arc<Window>| {
            window.messages.iter().map(Message::estimated_tokens).fold(1000, u32::saturating_add)
        };
        Self {
            store,
            indexes: IndexCache::new(settings.index_cache_bytes),
            settings,
            timezone: TimeZone::UTC,
            embedder: None,
            reranker: None,
            shared_cache: None,
            on_progress: Box::new(|_, _| {}),
            patience: None,
            indexed_at: Cache::new(CACHED_OWNERS),
            due_indexes: Cache::new(CACHED_OWNERS),
            vector_gates: Cache::new(CACHED_OWNERS),
            passage_terms: Cache::builder()
                .max_capacity(CACHED_TOKENS)
                .weigher(|_, terms: &PassageTerms| {
                    terms.iter().map(|terms| terms.len() as u32).sum()
                })
                .time_to_idle(IDLE)
                .build(),
            windows: Cache::builder()
                .max_capacity(CACHED_TOKENS)
                .weigher(weigh)
                .time_to_idle(IDLE)
                .build(),
        }
    }

    /// For Damda's own crates; not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_shared_cache(mut self, cache: Option<Arc<dyn SharedCache>>) -> Self {
        self.shared_cache = cache;
        self
    }

    /// For a process that indexes in the background: a turn waits at most this long for the embedding
    /// model, and then goes by keyword. Not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_patience(mut self, patience: Duration) -> Self {
        self.patience = Some(patience);
        self
    }

    /// Also searches by meaning. Messages indexed under another model's name are indexed again.
    #[must_use]
    pub fn with_embedder(mut self, embedder: Arc<dyn Embedder>) -> Self {
        self.embedder = Some(embedder);
        self
    }

    /// Has this model read the best results of a search again. Recall for a prompt does without it,
    /// since it takes far longer than the rest of a turn's own work.
    #[must_use]
    pub fn with_reranker(mut self, reranker: Arc<dyn Reranker>) -> Self {
        self.reranker = Some(reranker);
        self
    }

    /// Dates excerpts and facts, and reads words such as "yesterday", in this zone and not in UTC.
    #[must_use]
    pub fn with_timezone(mut self, timezone: TimeZone) -> Self {
        self.timezone = timezone;
        self
    }

    /// Is called with the messages done and their total, while many are indexed.
    #[must_use]
    pub fn with_progress(mut self, on_progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.on_progress = Box::new(on_progress);
        self
    }

    /// The owner of this name, created if need be. Owners never see one another's messages.
    pub async fn owner(&self, name: &str) -> Result<OwnerId> {
        Ok(self.store.ensure_owner(&OwnerName { key: None, user: Some(name.to_owned()) }).await?)
    }

    /// The owner's conversation of this name or id, created if need be.
    pub async fn conversation(&self, owner: &OwnerId, name: &str) -> Result<Conversation> {
        Ok(self.store.ensure_conversation(owner, Some(name)).await?)
    }

    /// Adds messages to the end of a conversation: all of them, durably, or none.
    pub async fn append(&self, conversation: &Conversation, messages: Vec<Message>) -> Result<()> {
        Ok(self.store.append(&conversation.id, messages).await?)
    }

    /// Up to `limit` stored messages that follow the sequence number `after`, oldest first.
    pub async fn messages(
        &self,
        conversation: &Conversation,
        after: u64,
        limit: u32,
    ) -> Result<Vec<Message>> {
        Ok(self.store.messages(&conversation.id, Page::after(after, limit)).await?)
    }

    /// Makes a stored message's attachment searchable by its transcript, text or description.
    pub async fn set_attachment_text(
        &self,
        owner: &OwnerId,
        attachment: ContentHash,
        text: &str,
    ) -> Result<()> {
        Ok(self.store.set_media_text(owner, attachment, text).await?)
    }

    /// Erases a conversation, and gives the attachments that no message refers to any longer.
    pub async fn delete(&self, conversation: &Conversation) -> Result<Vec<ContentHash>> {
        // It may fail after the rows are gone.
        let unused = self.store.delete_conversation(conversation).await;
        self.drop_cached(&conversation.owner, &conversation.id).await;
        Ok(unused?)
    }

    /// For Damda's own crates; not part of the stable API.
    #[doc(hidden)]
    pub async fn drop_cached(&self, owner: &OwnerId, conversation: &ConversationId) {
        self.windows.invalidate(conversation);
        if let Some(cache) = &self.shared_cache {
            cache.put_window(conversation, None).await;
        }
        self.indexes.remove(owner);
        let theirs = self.passage_terms.iter().filter(|(key, _)| key.0 == *owner);
        theirs.for_each(|(key, _)| self.passage_terms.invalidate(&*key));
    }

    /// The window without the messages that a turn passes over, nor any summary of them.
    pub(crate) async fn rewound_window(
        &self,
        id: &ConversationId,
        rewind: &Rewind,
    ) -> Result<Window> {
        let limit = self.settings.max_recent_messages.saturating_add(SPARE_MESSAGES);
        let mut window = self.store.window_until(id, rewind.skipped.start - 1, limit).await?;
        let newest = self.window(id).await?;
        let own = newest.messages.iter().filter(|message| message.seq >= rewind.skipped.end);
        window.messages.extend(own.cloned());
        Ok(window)
    }

    /// Reads from the database only what the cache lacks, and checks the cache as it does.
    pub(crate) async fn window(&self, conversation: &ConversationId) -> Result<Arc<Window>> {
        let limit = self.settings.max_recent_messages.saturating_add(SPARE_MESSAGES);
        let cached = match &self.shared_cache {
            Some(cache) => cache.window(conversation).await.map(Arc::new),
            None => self.windows.get(conversation),
        };
        let known = cached
            .as_ref()
            .map(|window| (window.revision, window.messages.last().map_or(0, |last| last.seq)));
        let mut window = self.store.window(conversation, known, limit).await?;
        if let Some(cached) = cached.filter(|cached| cached.revision == window.revision) {
            let kept = cached.messages.len().min(limit as usize - window.messages.len());
            window
                .messages
                .splice(..0, cached.messages[cached.messages.len() - kept..].iter().cloned());
        }
        let window = Arc::new(window);
        match &self.shared_cache {
            Some(cache) => cache.put_window(conversation, Some(&window)).await,
            None => self.windows.insert(conversation.clone(), window.clone()),
        }
        Ok(window)
    }
}
