//! What a server does by itself, between requests.

use std::time::Duration;

use damda_engine::TurnError;

use crate::Server;

/// How often, and how long after its lease, the turn of a process that died is marked as failed.
const CLEAR_TURNS_EVERY: Duration = Duration::from_secs(15);
/// How soon a server erases what is due, and drops its copies of what another has erased.
const ERASE_WITHIN: Duration = Duration::from_secs(2);
/// This may rewrite the database, which takes a while to fail on a full disk.
const FINISH_DELETIONS_EVERY: Duration = Duration::from_secs(60);
const RETRY_ATTACHMENTS_EVERY: Duration = Duration::from_secs(60);
const PRUNE_COPIES_EVERY: Duration = Duration::from_secs(600);
const SWEEP_EVERY: Duration = Duration::from_secs(24 * 3600);

/// Does a chore now, and again after each pause.
async fn every<F>(pause: Duration, failure: &str, mut chore: impl FnMut() -> F)
where
    F: Future<Output = Result<(), TurnError>>,
{
    loop {
        if let Err(error) = Box::pin(chore()).await {
            tracing::error!(error = error.for_log(), "{failure}");
        }
        tokio::time::sleep(pause).await;
    }
}

impl Server {
    /// It never returns.
    pub(crate) async fn do_chores(&self) {
        let engine = &*self.engine;
        tokio::join!(
            every(CLEAR_TURNS_EVERY, "stalled turns were not cleared", || async {
                Ok(engine.store.fail_lapsed_turns(CLEAR_TURNS_EVERY).await?)
            }),
            every(FINISH_DELETIONS_EVERY, "a deletion is unfinished", || engine.finish_erasing()),
            every(SWEEP_EVERY, "unused files were not looked for", || engine.sweep()),
            every(RETRY_ATTACHMENTS_EVERY, "attachments were not read again", || {
                engine.retry_attachments(&*self.catalog, &self.quotas)
            }),
            every(PRUNE_COPIES_EVERY, "old copies were not dropped", || async {
                engine.files.drop_old_copies().await;
                Ok(())
            }),
            self.follow_erasures(),
        );
    }

    async fn follow_erasures(&self) {
        let mut mark = 0;
        loop {
            // A failure is logged with the other deletions', and the same erasures are asked for again.
            let _ = self.engine.erase_files().await;
            mark = self.engine.follow_erasures(mark).await.unwrap_or(mark);
            tokio::time::sleep(ERASE_WITHIN).await;
        }
    }
}
