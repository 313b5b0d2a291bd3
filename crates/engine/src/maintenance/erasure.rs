//! Erases the files that no message has any longer. Whatever is cut short stays in the database as
//! a job, for any process to finish.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use damda_core::{ContentHash, OwnerId, TurnId};
use damda_store::StoreError;
use jiff::{SignedDuration, Timestamp};

use super::service::Maintenance;
use crate::attachments::FileHolds;
use crate::error::Result;
use crate::polling::{LEASE_TTL, RENEW_EVERY};

/// How long one process may take over a batch of files.
const ERASING_TTL: Duration = Duration::from_secs(30);

/// A place in the database's record of erased files.
#[derive(Clone, Copy, Default)]
pub(crate) struct ErasureMark(i64);

impl ErasureMark {
    /// It is set back a little, since the database's clock may differ.
    pub(crate) fn now() -> Self {
        Self((Timestamp::now() - SignedDuration::from_secs(60)).as_microsecond())
    }
}

pub(super) fn undeletable(cause: std::io::Error) -> StoreError {
    StoreError::File { path: "the folder of fitted copies".into(), cause }
}

impl Maintenance {
    /// For the work that [`while_holding`](Self::while_holding) is given.
    pub(crate) fn file_holds(&self, owner: &OwnerId) -> FileHolds {
        FileHolds::new(self.store.clone(), owner.clone())
    }

    /// Runs work that writes files, and then erases those that no message came to have.
    pub(crate) async fn while_holding<T>(
        &self,
        holds: &FileHolds,
        work: impl Future<Output = T>,
    ) -> T {
        let renewing = async {
            loop {
                tokio::time::sleep(RENEW_EVERY).await;
                holds.renew(LEASE_TTL).await;
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            never = renewing => never,
        };
        if holds.renew(Duration::ZERO).await {
            // What fails stays due.
            let _ = self.erase_files().await;
        }
        outcome
    }

    /// Finishes what deletions and turns that were cut short have left.
    pub async fn finish_erasing(&self) -> Result<()> {
        self.store.finish_deletions().await?;
        self.erase_files().await?;
        Ok(self.store.finish_scrubs().await?)
    }

    /// Erases the files that are due.
    pub(crate) async fn erase_files(&self) -> Result<()> {
        let id = TurnId::generate().to_string();
        loop {
            let began = Instant::now();
            let due = self.store.begin_erasing(&id, ERASING_TTL).await?;
            if due.is_empty() {
                return Ok(());
            }
            let mut erased = Vec::new();
            let mut outcome = Ok(());
            // Past the lease, a file may have been stored again.
            for (owner, hash) in due.into_iter().take_while(|_| began.elapsed() < ERASING_TTL / 2) {
                let removing = async {
                    self.drop_copies(&owner, hash).await?;
                    self.attachments.files().remove(&owner, hash).await
                };
                match removing.await {
                    Ok(()) => erased.push((owner, hash)),
                    Err(error) => outcome = Err(error),
                }
            }
            self.store.finish_erasing(&id, erased).await?;
            outcome?;
        }
    }

    async fn drop_copies(&self, owner: &OwnerId, hash: ContentHash) -> Result<(), StoreError> {
        self.attachments.files().drop_copy(owner, hash).await?;
        let cache = self.attachments.media().cache().clone();
        let owner = owner.clone();
        let forgetting = tokio::task::spawn_blocking(move || cache.forget(&owner, hash));
        forgetting.await.unwrap_or_else(|error| Err(error.into())).map_err(undeletable)
    }

    /// Drops this machine's copies of what any process has erased since `mark`, and gives the next mark.
    pub(crate) async fn follow_erasures(&self, mark: ErasureMark) -> Result<ErasureMark> {
        let erasures = self.store.erasures(mark.0).await?;
        for (owner, hash) in erasures.files {
            self.drop_copies(&owner, hash).await?;
        }
        Ok(ErasureMark(erasures.mark))
    }

    /// Looks through all stored files, and erases those that nothing refers to. Only the folders of
    /// known owners are read, so a database that was lost takes no original with it.
    pub async fn sweep(&self) -> Result<()> {
        let began = Instant::now();
        let used = self.store.used_files().await?;
        let used: HashSet<_> = used.into_iter().map(|file| (file.owner, file.hash)).collect();
        let owners = if self.has_moved { Vec::new() } else { self.store.owners().await? };
        for owner in owners {
            let mut unused = self.attachments.files().list(&owner).await?;
            unused.retain(|&hash| !used.contains(&(owner.clone(), hash)));
            if !unused.is_empty() {
                self.store.hold_files(&owner, unused, "", Duration::ZERO).await?;
            }
        }
        let cache = self.attachments.media().cache().clone();
        let forgetting = tokio::task::spawn_blocking(move || {
            let used = used.iter().map(|(owner, hash)| (owner, *hash));
            // What has been made since the list was read is not on it.
            cache.forget_others(used, began.elapsed() + Duration::from_secs(1))
        });
        forgetting.await.unwrap_or_else(|error| Err(error.into())).map_err(undeletable)?;
        self.finish_erasing().await
    }
}
