//! What a storage backend does for servers that act as one.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use crate::Result;

/// Originals that have been deleted, of which a server may still have copies.
#[derive(Debug, Default)]
pub struct Erasures {
    /// Each with its owner.
    pub files: Vec<(OwnerId, ContentHash)>,
    /// What to ask with next time.
    pub mark: i64,
}

/// Who holds each channel, what models have read in files, and what every server must erase.
#[async_trait]
pub trait Fleet: Send + Sync {
    /// Whether servers on other machines may use this database. If not, the rest is not called.
    fn is_shared(&self) -> bool;

    /// Takes or extends the lease on a channel, unless another holder's has time left. A `ttl` of
    /// zero gives it up.
    async fn hold_channel(&self, channel: &str, holder: &str, ttl: Duration) -> Result<bool>;

    /// A file's transcript or description, as made in one `way`.
    async fn reading(
        &self,
        owner: &OwnerId,
        file: ContentHash,
        way: ContentHash,
    ) -> Result<Option<Vec<u8>>>;

    /// Keeps one until its file is deleted, unless there is one already.
    async fn keep_reading(
        &self,
        owner: &OwnerId,
        file: ContentHash,
        way: ContentHash,
        reading: Vec<u8>,
    ) -> Result<()>;

    /// Those since `mark`, and perhaps a few from before; 0 asks for the last 30 days'.
    async fn erasures(&self, mark: i64) -> Result<Erasures>;
}
