//! Takes up the work that a stopped process, or an import, has left undone.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use damda_core::OwnerId;
use damda_memory::Memory;
use damda_store::Backlog;

use super::queue::JobQueue;
use super::service::Maintenance;
use crate::error::Result;
use crate::models::Catalog;
use crate::usage::Quotas;

const LOOK_EVERY: Duration = Duration::from_secs(30);

/// All owners' background work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pending {
    /// Messages that are not indexed by the current model.
    pub messages: u64,
    /// Attachments whose text has not been read.
    pub attachments: u64,
}

impl Pending {
    /// The sum of these.
    pub fn of(backlogs: &[Backlog]) -> Self {
        Self {
            messages: backlogs.iter().map(|backlog| backlog.messages).sum(),
            attachments: backlogs.iter().map(|backlog| backlog.attachments).sum(),
        }
    }
}

impl Maintenance {
    /// Counts what is still to be done, by any process.
    pub async fn pending(&self) -> Result<Pending> {
        Ok(Pending::of(&self.memory.backlogs().await?))
    }
}

impl JobQueue {
    /// After the first look, it takes only what has not changed since the one before, since another
    /// server may be at work on the rest.
    pub(super) async fn keep_catching_up(
        self: &Arc<Self>,
        catalog: &dyn Catalog,
        quotas: &Arc<Quotas>,
    ) {
        let state = |it: &Backlog| (it.owner.clone(), it.messages, it.attachments);
        let mut before: Option<HashSet<(OwnerId, u64, u64)>> = None;
        loop {
            // A database that is down is logged by the other periodic jobs.
            if let Ok(backlogs) = self.maintenance.memory.backlogs().await {
                let is_stalled = |it: &&Backlog| {
                    before.as_ref().is_none_or(|before| before.contains(&state(it)))
                        && !self.is_busy_with(&it.owner)
                };
                for backlog in backlogs.iter().filter(is_stalled) {
                    if let Err(error) = Box::pin(self.catch_up(backlog, catalog, quotas)).await {
                        tracing::warn!(
                            cause = error.for_log(),
                            "earlier work will be finished later"
                        );
                    }
                }
                before = Some(backlogs.iter().map(state).collect());
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn catch_up(
        self: &Arc<Self>,
        backlog: &Backlog,
        catalog: &dyn Catalog,
        quotas: &Arc<Quotas>,
    ) -> Result<()> {
        let Backlog { owner, name, .. } = backlog;
        let maintenance = &self.maintenance;
        if backlog.attachments > 0 {
            maintenance.read_due_attachments(owner, name, catalog, quotas).await?;
        }
        // A few messages are not worth loading the embedding model for.
        if maintenance.memory.embeds() && Memory::is_too_much_for_a_turn(backlog) {
            self.push_index(owner.clone(), quotas.limit_of(name).await?);
        }
        Ok(())
    }
}
