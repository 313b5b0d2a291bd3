//! Deletes conversations, and erases the files that nothing has any longer. Whatever is cut short
//! stays in the database as a job, for any process to finish.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use damda_core::{ContentHash, Conversation, OwnerId, TurnId};
use damda_store::{Store, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::Engine;
use crate::error::Result;
use crate::lease::TTL;

/// How long one process may take over a batch of files.
const ERASING_TTL: Duration = Duration::from_secs(30);
const WHILE_ERASING: Duration = Duration::from_millis(20);

/// Keeps files from being erased while no message has them yet.
pub struct Holder {
    store: Arc<dyn Store>,
    owner: OwnerId,
    id: String,
    files: Mutex<HashSet<ContentHash>>,
}

impl Holder {
    fn files(&self) -> MutexGuard<'_, HashSet<ContentHash>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call this before the files, or anything made from them, are written.
    pub async fn hold(&self, mut files: Vec<ContentHash>) -> Result<(), StoreError> {
        files.retain(|&file| self.files().insert(file));
        // The wait ends with the eraser's lease.
        while !files.is_empty()
            && !self.store.hold_files(&self.owner, files.clone(), &self.id, TTL).await?
        {
            tokio::time::sleep(WHILE_ERASING).await;
        }
        Ok(())
    }

    /// Gives whether there are any.
    async fn renew(&self, ttl: Duration) -> bool {
        let files = Vec::from_iter(self.files().iter().copied());
        let has_files = !files.is_empty();
        if has_files {
            // A hold that cannot be changed lapses.
            let _ = self.store.hold_files(&self.owner, files, &self.id, ttl).await;
        }
        has_files
    }
}

/// For [`Engine::follow_erasures`], with room for the database's clock to differ.
pub(crate) fn mark_of_now() -> i64 {
    (Timestamp::now() - SignedDuration::from_secs(60)).as_microsecond()
}

fn undeletable(cause: std::io::Error) -> StoreError {
    StoreError::File { path: "the folder of fitted copies".into(), cause }
}

impl Engine {
    /// Runs work that writes files, and then erases those that no message came to have.
    pub async fn holding<T>(&self, owner: &OwnerId, work: impl AsyncFnOnce(&Holder) -> T) -> T {
        let id = TurnId::generate().to_string();
        let holder =
            Holder { store: self.store.clone(), owner: owner.clone(), id, files: Mutex::default() };
        let renewing = async {
            loop {
                tokio::time::sleep(TTL / 4).await;
                holder.renew(TTL).await;
            }
        };
        let outcome = tokio::select! {
            outcome = work(&holder) => outcome,
            never = renewing => never,
        };
        if holder.renew(Duration::ZERO).await {
            // What fails stays due.
            let _ = self.erase_files().await;
        }
        outcome
    }

    /// Erases a conversation, the originals that only it used, and all that was made from them.
    pub async fn delete(&self, conversation: &Conversation) -> Result<()> {
        let deleted = self.memory.delete(conversation).await;
        self.tool_loops.forget(&conversation.owner);
        // Even if the database had no room to be rewritten, since this makes some.
        self.erase_files().await?;
        match self.store.find_conversation(&conversation.owner, conversation.id.as_str()).await? {
            Some(_) => Ok(deleted.map(drop)?),
            None => Ok(self.store.finish_scrubs().await?),
        }
    }

    /// Finishes what deletions and turns that were cut short have left.
    pub async fn finish_erasing(&self) -> Result<()> {
        self.erase_files().await?;
        Ok(self.store.finish_scrubs().await?)
    }

    /// Erases the files that are due.
    pub async fn erase_files(&self) -> Result<()> {
        let id = TurnId::generate().to_string();
        loop {
            let (began, due) = (Instant::now(), self.store.begin_erasing(&id, ERASING_TTL).await?);
            if due.is_empty() {
                return Ok(());
            }
            let (mut erased, mut outcome) = (Vec::new(), Ok(()));
            // Past the lease, a file may have been stored again.
            for (owner, hash) in due.into_iter().take_while(|_| began.elapsed() < ERASING_TTL / 2) {
                let removing = async {
                    self.drop_copies(&owner, hash).await?;
                    self.files.remove(&owner, hash).await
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
        self.files.drop_copy(owner, hash).await?;
        self.media.cache().forget(owner, hash).map_err(undeletable)
    }

    /// Drops this machine's copies of what any process has erased since `mark`, and gives the next mark.
    pub async fn follow_erasures(&self, mark: i64) -> Result<i64> {
        let erasures = self.store.erasures(mark).await?;
        for (owner, hash) in erasures.files {
            self.drop_copies(&owner, hash).await?;
        }
        Ok(erasures.mark)
    }

    /// Looks through all stored files, and erases those that nothing refers to. Only the folders of
    /// known owners are read, so a database that was lost takes no original with it.
    pub async fn sweep(&self) -> Result<()> {
        let (began, used) = (Instant::now(), self.store.used_files().await?);
        let used: HashSet<_> = used.into_iter().map(|file| (file.owner, file.hash)).collect();
        let owners = if self.has_moved { Vec::new() } else { self.store.owners().await? };
        for owner in owners {
            let mut unused = self.files.list(&owner).await?;
            unused.retain(|&hash| !used.contains(&(owner.clone(), hash)));
            if !unused.is_empty() {
                self.store.hold_files(&owner, unused, "", Duration::ZERO).await?;
            }
        }
        let cache = self.media.cache().clone();
        let forgetting = tokio::task::spawn_blocking(move || {
            let used = used.iter().map(|(owner, hash)| (owner, *hash));
            // What has been made since the list was read is not on it.
            cache.forget_others(used, began.elapsed() + Duration::from_secs(1))
        });
        forgetting.await.unwrap_or_else(|error| Err(error.into())).map_err(undeletable)?;
        self.finish_erasing().await
    }
}
