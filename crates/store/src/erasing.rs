//! What a storage backend does so that a file is erased once nothing has it, and never before.
//!
//! Whoever writes a file, or anything made from it, holds it first. Erasing is then a job in the
//! database, which any process can finish.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use crate::Result;

/// Files that have been erased, of which a process may still have copies.
#[derive(Debug, Default)]
pub struct Erasures {
    /// Each with its owner.
    pub files: Vec<(OwnerId, ContentHash)>,
    /// What to ask with next time.
    pub mark: i64,
}

/// A file that a message or a holder has.
#[derive(Debug, Clone)]
pub struct UsedFile {
    /// Whose it is.
    pub owner: OwnerId,
    /// Its content.
    pub hash: ContentHash,
    /// Its name, if a message has it.
    pub name: Option<String>,
}

/// Holds on files, and the erasing of those that nothing has.
#[async_trait]
pub trait Erasing: Send + Sync {
    /// Takes or renews holds. Gives `false`, and changes nothing, while one of the files is being
    /// erased. With a `ttl` of zero the holds lapse, so that the files are looked at.
    async fn hold_files(
        &self,
        owner: &OwnerId,
        files: Vec<ContentHash>,
        holder: &str,
        ttl: Duration,
    ) -> Result<bool>;

    /// Files whose holds have lapsed and that no message has. For `ttl`, only `holder` may erase
    /// them.
    async fn begin_erasing(
        &self,
        holder: &str,
        ttl: Duration,
    ) -> Result<Vec<(OwnerId, ContentHash)>>;

    /// Records that these files are gone.
    async fn finish_erasing(&self, holder: &str, files: Vec<(OwnerId, ContentHash)>) -> Result<()>;

    /// Removes deleted text from the database's own files, if a deletion has left that undone.
    async fn finish_scrubs(&self) -> Result<()>;

    /// Those since `mark`, and perhaps a few from before; 0 asks for the last 30 days'.
    async fn erasures(&self, mark: i64) -> Result<Erasures>;

    /// Every owner.
    async fn owners(&self) -> Result<Vec<OwnerId>>;

    /// Every file that a message or a holder has.
    async fn used_files(&self) -> Result<Vec<UsedFile>>;
}
