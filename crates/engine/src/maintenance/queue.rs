//! Runs maintenance behind the answers of a process that gives many.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use damda_core::ConversationId;
use tokio::sync::Semaphore;

use super::jobs::{Job, Postponed};
use super::service::Maintenance;

const AT_ONCE: usize = 32;
/// Past this many conversations, maintenance is left to each one's next turn.
const MAX_WAITING: usize = 4096;

pub(crate) struct JobQueue {
    maintenance: Arc<Maintenance>,
    /// Each conversation that has a task, with the job that the task has yet to begin.
    waiting: Mutex<HashMap<ConversationId, Option<Job>>>,
    slots: Semaphore,
}

impl JobQueue {
    pub(crate) fn new(maintenance: Arc<Maintenance>) -> Arc<Self> {
        Arc::new(Self { maintenance, waiting: Mutex::default(), slots: Semaphore::new(AT_ONCE) })
    }

    /// A conversation has one job running at a time, and a newer one replaces one that waits.
    pub(crate) fn push(self: &Arc<Self>, job: Job) {
        let id = job.conversation.id.clone();
        let mut waiting = self.waiting();
        if waiting.len() < MAX_WAITING && waiting.insert(id.clone(), Some(job)).is_none() {
            tokio::spawn(self.clone().work_off(id));
        }
    }

    async fn work_off(self: Arc<Self>, id: ConversationId) {
        loop {
            let _slot = self.slots.acquire().await;
            let Some(job) = self.take(&id) else { return };
            for Postponed { step, cause } in self.maintenance.run(&job).await {
                tracing::warn!(conversation = %id, cause = cause.for_log(), "{step} later");
            }
        }
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<ConversationId, Option<Job>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With nothing to give, the conversation's task is taken to have ended.
    fn take(&self, id: &ConversationId) -> Option<Job> {
        let mut waiting = self.waiting();
        waiting.get_mut(id).and_then(Option::take).or_else(|| waiting.remove(id).flatten())
    }
}
