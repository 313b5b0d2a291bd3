//! Puts the parts together, and is what front ends call.

use std::sync::Arc;

use damda_core::{OwnerId, tokens};
use damda_media::{Fetcher, Media};
use damda_memory::Memory;
use damda_store::{MediaFiles, OwnerName, QuotaLimits, SharedCache, Store, StoreError};
use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use crate::attachments::Attachments;
use crate::conversations::Conversations;
use crate::error::Result;
use crate::keys::Keys;
use crate::listener::Listener;
use crate::maintenance::{JobQueue, Maintenance};
use crate::models::Catalog;
use crate::owners::Owners;
use crate::people::People;
use crate::prompt::ToolLoops;
use crate::report::Report;
use crate::request::TurnRequest;
use crate::storage_limits::StorageLimits;
use crate::turn::{ArrivalOrder, StatelessAnswers, TurnResult, TurnRunner};
use crate::usage::{Accounting, DailyLimit, Payer, Quotas, TokenRatios};

/// What an [`Engine`] is made from.
pub struct EngineParts {
    /// The database.
    pub store: Arc<Store>,
    /// The attachments' originals.
    pub files: Arc<dyn MediaFiles>,
    /// Where servers count requests together.
    pub shared_cache: Option<Arc<dyn SharedCache>>,
    /// Fits attachments.
    pub media: Media,
    /// Gets attachments by URL.
    pub fetcher: Fetcher,
    /// Chooses what the model is given of the past. It uses the same database.
    pub memory: Memory,
    /// How much is kept, and for how long.
    pub limits: StorageLimits,
    /// The operator's instructions to the model.
    pub system_prompt: String,
    /// Decides what today's date is.
    pub timezone: TimeZone,
    /// Whether the data has moved to another database, which may have originals in the same place.
    pub has_moved: bool,
}

/// Runs turns and keeps their data. Every front end shares one.
///
/// A turn's future is boxed, so that its code is compiled here once, and not in each front end.
pub struct Engine {
    turns: TurnRunner,
    conversations: Arc<Conversations>,
    people: People,
    keys: Keys,
    job_queue: Arc<JobQueue>,
    shared_cache: Option<Arc<dyn SharedCache>>,
}

impl Engine {
    /// Nothing is read or loaded yet.
    pub fn new(parts: EngineParts) -> Self {
        let EngineParts { store, files, shared_cache, media, fetcher, limits, .. } = parts;
        let memory = Arc::new(parts.memory);
        let attachments = Arc::new(Attachments::new(
            store.clone(),
            files,
            media,
            fetcher,
            limits.max_download_bytes,
        ));
        let owners = Owners::new(store.clone());
        let accounting = Accounting::new(store.clone(), shared_cache.clone());
        let token_ratios = TokenRatios::new(store.clone());
        let tool_loops = ToolLoops::new();
        let maintenance = Arc::new(Maintenance {
            store: store.clone(),
            memory: memory.clone(),
            attachments: attachments.clone(),
            accounting: accounting.clone(),
            token_ratios: token_ratios.clone(),
            limits,
            system_tokens: tokens::estimate(&parts.system_prompt),
            has_moved: parts.has_moved,
        });
        let conversations = Arc::new(Conversations {
            store: store.clone(),
            memory: memory.clone(),
            attachments: attachments.clone(),
            maintenance: maintenance.clone(),
            owners: owners.clone(),
            tool_loops: tool_loops.clone(),
        });
        Self {
            people: People {
                store: store.clone(),
                attachments: attachments.clone(),
                maintenance: maintenance.clone(),
                conversations: conversations.clone(),
            },
            conversations,
            keys: Keys::new(store.clone()),
            job_queue: JobQueue::new(maintenance.clone()),
            shared_cache,
            turns: TurnRunner {
                store,
                memory,
                attachments,
                maintenance,
                owners,
                accounting,
                token_ratios,
                tool_loops,
                arrival_order: ArrivalOrder::default(),
                stateless_answers: StatelessAnswers::new(),
                max_owner_bytes: limits.max_owner_bytes,
                system_prompt: parts.system_prompt,
                timezone: parts.timezone,
            },
        }
    }

    /// Answers a question and stores the exchange. If it fails or is cancelled after the question
    /// was stored, the question stays, with as much of the reply as was shown.
    pub fn answer<'a>(
        &'a self,
        request: &'a TurnRequest,
        listener: &'a mut dyn Listener,
        cancel: &'a CancellationToken,
    ) -> BoxFuture<'a, Result<TurnResult>> {
        Box::pin(self.turns.answer(request, listener, cancel))
    }

    /// Answers from the request's own messages, whatever conversation it names, and stores only usage.
    pub fn answer_stateless<'a>(
        &'a self,
        request: &'a TurnRequest,
        listener: &'a mut dyn Listener,
        cancel: &'a CancellationToken,
    ) -> BoxFuture<'a, Result<TurnResult>> {
        Box::pin(self.turns.answer_stateless(request, listener, cancel))
    }

    /// The report that [`answer`](Self::answer) would give, without storing or asking anything.
    pub fn dry_run<'a>(
        &'a self,
        request: &'a TurnRequest,
        listener: &'a mut dyn Listener,
    ) -> BoxFuture<'a, Result<Report>> {
        Box::pin(self.turns.dry_run(request, listener))
    }

    /// Makes a turn's attachments searchable, and updates the summary and the index. Gives a note
    /// for each step that failed; none of them loses anything.
    pub fn maintain<'a>(&'a self, result: &'a TurnResult) -> BoxFuture<'a, Vec<String>> {
        Box::pin(async {
            let Some(job) = &result.maintenance else { return Vec::new() };
            let postponed = self.maintenance().run(job).await.into_iter();
            postponed
                .map(|postponed| format!("{} later: {}", postponed.step, postponed.cause))
                .collect()
        })
    }

    /// The same, in the background.
    pub fn maintain_later(&self, result: &mut TurnResult) {
        if let Some(job) = result.maintenance.take() {
            self.job_queue.push(job);
        }
    }

    /// Runs the periodic jobs, takes up what other processes have left, and never returns.
    pub fn run_schedule<'a>(
        &'a self,
        catalog: &'a dyn Catalog,
        quotas: &'a Arc<Quotas>,
    ) -> BoxFuture<'a, ()> {
        Box::pin(self.job_queue.run_schedule(catalog, quotas))
    }

    /// The owner of that name, created if need be.
    pub async fn owner(&self, name: &OwnerName) -> Result<OwnerId, StoreError> {
        self.turns.owners.ensure(name).await
    }

    /// The owner of that name, if it has ever stored anything.
    pub async fn find_owner(&self, name: &OwnerName) -> Result<Option<OwnerId>, StoreError> {
        self.turns.store.find_owner(name).await
    }

    /// Stored conversations.
    pub fn conversations(&self) -> &Conversations {
        &self.conversations
    }

    /// Stored files, and the pipelines that fit them.
    pub fn attachments(&self) -> &Attachments {
        &self.turns.attachments
    }

    /// Search and its index.
    pub fn memory(&self) -> &Memory {
        &self.turns.memory
    }

    /// Erasure and the periodic jobs.
    pub fn maintenance(&self) -> &Maintenance {
        &self.turns.maintenance
    }

    /// Chat apps' accounts.
    pub fn people(&self) -> &People {
        &self.people
    }

    /// API keys and sessions.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// The zone in which days begin and end.
    pub fn timezone(&self) -> &TimeZone {
        &self.turns.timezone
    }

    /// The payer for an owner's calls outside a turn.
    pub fn payer(&self, owner: &OwnerId, limit: Option<DailyLimit>) -> Payer {
        self.turns.accounting.payer(owner, limit)
    }

    /// Counts against these limits. The day's totals come from the database.
    pub fn quotas(&self, catalog: Arc<dyn Catalog>, limits: QuotaLimits) -> Quotas {
        self.turns.accounting.quotas(catalog, limits)
    }

    /// Returns once every call so far is on disk.
    pub async fn flush_usage(&self) {
        self.turns.accounting.flush().await;
    }

    /// Checks cheaply that the database answers, and has room.
    pub async fn check_database(&self) -> Result<(), StoreError> {
        self.keys.find("").await?;
        self.turns.store.check_room().await
    }

    /// Checks cheaply that the shared cache answers, if there is one.
    pub async fn check_cache(&self) -> Result<(), StoreError> {
        match &self.shared_cache {
            Some(cache) => cache.check().await.map(drop),
            None => Ok(()),
        }
    }

    /// Checks cheaply that stored files can be reached.
    pub async fn check_files(&self) -> Result<(), StoreError> {
        self.attachments().files().check().await.map(drop)
    }
}
