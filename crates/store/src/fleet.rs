//! What a storage backend does for servers that act as one.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use crate::Result;

/// Who holds each channel, and what models have read in files.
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
}
