//! What a process that keeps running does by itself, between requests.

use std::sync::Arc;
use std::time::Duration;

use damda_core::scheduling::in_background;

use super::erasure::ErasureMark;
use super::queue::JobQueue;
use super::service::Maintenance;
use crate::error::TurnError;
use crate::models::Catalog;
use crate::usage::Quotas;

/// How often, and how long after its lease, the turn of a process that died is marked as failed.
const CLEAR_TURNS_EVERY: Duration = Duration::from_secs(15);
/// How soon a server erases what is due, and drops its copies of what another has erased.
const ERASE_WITHIN: Duration = Duration::from_secs(2);
const FINISH_DELETIONS_EVERY: Duration = Duration::from_secs(60);
const RETRY_ATTACHMENTS_EVERY: Duration = Duration::from_secs(60);
const PRUNE_COPIES_EVERY: Duration = Duration::from_secs(600);
const SHRINK_DERIVED_EVERY: Duration = Duration::from_secs(60);
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);
const SWEEP_EVERY: Duration = Duration::from_secs(24 * 3600);

/// Does a job now, and again after each pause.
async fn every<F>(pause: Duration, failure: &str, mut job: impl FnMut() -> F)
where
    F: Future<Output = Result<(), TurnError>>,
{
    loop {
        if let Err(error) = Box::pin(job()).await {
            tracing::error!(error = error.for_log(), "{failure}");
        }
        tokio::time::sleep(pause).await;
    }
}

impl JobQueue {
    pub(crate) async fn run_schedule(
        self: &Arc<Self>,
        catalog: &dyn Catalog,
        quotas: &Arc<Quotas>,
    ) {
        let periodic = self.maintenance.run_periodic_jobs(catalog, quotas);
        in_background(async { tokio::join!(periodic, self.keep_catching_up(catalog, quotas)) })
            .await;
    }
}

impl Maintenance {
    async fn run_periodic_jobs(&self, catalog: &dyn Catalog, quotas: &Arc<Quotas>) {
        tokio::join!(
            every(CLEAR_TURNS_EVERY, "stalled turns were not cleared", || async {
                Ok(self.store.fail_lapsed_turns(CLEAR_TURNS_EVERY).await?)
            }),
            every(FINISH_DELETIONS_EVERY, "a deletion is unfinished", || self.finish_erasing()),
            every(SWEEP_EVERY, "unused files were not looked for", || self.sweep()),
            every(RETRY_ATTACHMENTS_EVERY, "attachments were not read again", || {
                self.retry_attachments(catalog, quotas)
            }),
            every(PRUNE_COPIES_EVERY, "old copies were not dropped", || async {
                self.attachments.files().drop_old_copies().await;
                Ok(())
            }),
            every(SHRINK_DERIVED_EVERY, "old fitted copies were not dropped", || async {
                self.shrink_derived().await.map(drop)
            }),
            every(EXPIRE_EVERY, "expired messages were not erased", || async {
                self.prune(false).await.map(drop)
            }),
            self.keep_following_erasures(),
        );
    }

    async fn keep_following_erasures(&self) {
        let mut mark = ErasureMark::default();
        loop {
            // A failure is logged with the other deletions', and the same erasures are asked for again.
            let _ = self.erase_files().await;
            mark = self.follow_erasures(mark).await.unwrap_or(mark);
            tokio::time::sleep(ERASE_WITHIN).await;
        }
    }
}
