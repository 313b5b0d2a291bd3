//! Keeps files from being erased while no message has them yet.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use damda_core::{ContentHash, OwnerId, TurnId};
use damda_store::{Store, StoreError};

use crate::polling::LEASE_TTL;

const WHILE_ERASING: Duration = Duration::from_millis(20);

/// The files that one piece of work holds.
pub(crate) struct FileHolds {
    store: Arc<Store>,
    owner: OwnerId,
    id: String,
    files: Mutex<HashSet<ContentHash>>,
}

impl FileHolds {
    pub(crate) fn new(store: Arc<Store>, owner: OwnerId) -> Self {
        Self { store, owner, id: TurnId::generate().to_string(), files: Mutex::default() }
    }

    fn files(&self) -> MutexGuard<'_, HashSet<ContentHash>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call this before the files, or anything made from them, are written.
    pub(crate) async fn hold(&self, mut files: Vec<ContentHash>) -> Result<(), StoreError> {
        files.retain(|&file| self.files().insert(file));
        // The wait ends with the eraser's lease.
        while !files.is_empty()
            && !self.store.hold_files(&self.owner, files.clone(), &self.id, LEASE_TTL).await?
        {
            tokio::time::sleep(WHILE_ERASING).await;
        }
        Ok(())
    }

    /// Makes the holds last for `ttl` from now, and gives whether there are any.
    pub(crate) async fn renew(&self, ttl: Duration) -> bool {
        let files = Vec::from_iter(self.files().iter().copied());
        let has_files = !files.is_empty();
        if has_files {
            // A hold that cannot be changed lapses.
            let _ = self.store.hold_files(&self.owner, files, &self.id, ttl).await;
        }
        has_files
    }
}
