//! Runs maintenance behind the answers of a process that gives many.

use std::sync::Arc;
use std::time::Duration;

use damda_core::scheduling::in_background;
use damda_core::{ConversationId, OwnerId};
use moka::sync::Cache;
use tokio::sync::Semaphore;

use super::jobs::{Job, Postponed};
use super::pending::PendingJobs;
use super::service::Maintenance;
use crate::usage::DailyLimit;

const CONVERSATIONS_AT_ONCE: usize = 32;
/// One owner's files cannot take every slot.
const OF_ONE_OWNER: usize = 8;
const INDEXES_AT_ONCE: usize = 32;

pub(crate) struct JobQueue {
    pub(super) maintenance: Arc<Maintenance>,
    conversations: PendingJobs<ConversationId, Job>,
    conversation_slots: Semaphore,
    owner_slots: Cache<OwnerId, Arc<Semaphore>>,
    /// An index may take minutes, which no summary should wait for.
    indexes: PendingJobs<OwnerId, Option<DailyLimit>>,
    index_slots: Semaphore,
}

impl JobQueue {
    pub(crate) fn new(maintenance: Arc<Maintenance>) -> Arc<Self> {
        Arc::new(Self {
            maintenance,
            conversations: PendingJobs::default(),
            conversation_slots: Semaphore::new(CONVERSATIONS_AT_ONCE),
            owner_slots: Cache::builder().time_to_idle(Duration::from_secs(600)).build(),
            indexes: PendingJobs::default(),
            index_slots: Semaphore::new(INDEXES_AT_ONCE),
        })
    }

    /// A conversation has one job running at a time, and a newer one replaces one that waits.
    pub(crate) fn push(self: &Arc<Self>, job: Job) {
        let (id, owner) = (job.conversation.id.clone(), job.conversation.owner.clone());
        let merged = |earlier: Option<Job>| Job {
            news: job.news.and(earlier.map(|earlier| earlier.news).unwrap_or_default()),
            ..job
        };
        if self.conversations.put(id.clone(), merged) {
            tokio::spawn(in_background(self.clone().update_conversation(owner, id)));
        }
    }

    pub(super) fn push_index(self: &Arc<Self>, owner: OwnerId, limit: Option<DailyLimit>) {
        if self.indexes.put(owner.clone(), |_| limit) {
            tokio::spawn(in_background(self.clone().update_index(owner)));
        }
    }

    /// Whether a job is running for one of the owner's conversations.
    pub(super) fn is_busy_with(&self, owner: &OwnerId) -> bool {
        self.owner_slots.get(owner).is_some_and(|slots| slots.available_permits() < OF_ONE_OWNER)
    }

    async fn update_conversation(self: Arc<Self>, owner: OwnerId, id: ConversationId) {
        let own = self.owner_slots.get_with_by_ref(&owner, || Semaphore::new(OF_ONE_OWNER).into());
        loop {
            let _slots = (own.acquire().await, self.conversation_slots.acquire().await);
            let Some(job) = self.conversations.take(&id) else { return };
            for Postponed { step, cause } in
                self.maintenance.update_conversation(&job, job.news).await
            {
                tracing::warn!(conversation = %id, cause = cause.for_log(), "{step} later");
            }
            let is_due = self.maintenance.memory.take_index_due(&owner)
                || job.news.files
                || job.news.long_text;
            if is_due && self.maintenance.wants_index(&owner) {
                self.push_index(owner.clone(), job.limit);
            }
        }
    }

    async fn update_index(self: Arc<Self>, owner: OwnerId) {
        loop {
            let _slot = self.index_slots.acquire().await;
            let Some(limit) = self.indexes.take(&owner) else { return };
            if let Some(Postponed { step, cause }) =
                self.maintenance.update_index(&owner, limit).await
            {
                tracing::warn!(cause = cause.for_log(), "{step} later");
            }
        }
    }
}
