//! Where original files are kept.

use std::io::Read;
use std::path::PathBuf;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use crate::Result;

/// Originals, by owner and content.
#[async_trait]
pub trait MediaFiles: Send + Sync {
    /// Stores a file durably. Storing the same content again changes nothing.
    async fn put(&self, owner: &OwnerId, content: Box<dyn Read + Send>) -> Result<ContentHash>;

    /// Deletes a file, if it is there.
    async fn remove(&self, owner: &OwnerId, hash: ContentHash) -> Result<()>;

    /// The owner's stored files. On the way, it clears what a write that was cut off has left.
    async fn list(&self, owner: &OwnerId) -> Result<Vec<ContentHash>>;

    /// A local path at which the file can be read; nothing is there if it is not stored.
    async fn local_path(&self, owner: &OwnerId, hash: ContentHash) -> Result<PathBuf>;

    /// Drops any copy of a file that this machine keeps beside the stored one.
    async fn drop_copy(&self, _owner: &OwnerId, _hash: ContentHash) -> Result<()> {
        Ok(())
    }

    /// Drops the copies that have not been used lately.
    async fn drop_old_copies(&self) {}

    /// Checks cheaply that files can be reached, and says where they are.
    async fn check(&self) -> Result<String>;
}
