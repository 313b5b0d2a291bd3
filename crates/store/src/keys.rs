//! What a storage backend does for API keys and the installation's own secrets.

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};
use jiff::Timestamp;
use serde::Serialize;

use crate::Result;

/// What is known of an API key. The key itself is never stored.
#[derive(Debug, Clone, Serialize)]
pub struct Key {
    /// Its name, which its memory belongs to.
    pub name: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it stopped working.
    pub revoked_at: Option<Timestamp>,
}

/// API keys, by their hashes, and secrets.
#[async_trait]
pub trait Keys: Send + Sync {
    /// Gives `false`, and changes nothing, if the name has a key that works.
    async fn add_key(&self, name: &str, hash: ContentHash) -> Result<bool>;

    /// Gives `false` if the name never had a key.
    async fn revoke_key(&self, name: &str) -> Result<bool>;

    /// Every name's latest key, in order of name.
    async fn keys(&self) -> Result<Vec<Key>>;

    /// The name of the working key with this hash.
    async fn key_name(&self, hash: ContentHash) -> Result<Option<String>>;

    /// Whether the owner belongs to a key that has been revoked.
    async fn is_revoked(&self, owner: &OwnerId) -> Result<bool>;

    /// Stores the hash of a one-time link or a session, and forgets those that have expired.
    async fn add_pass(&self, hash: ContentHash, expires_at: Timestamp) -> Result<()>;

    /// Whether it is stored, and has not expired.
    async fn has_pass(&self, hash: ContentHash) -> Result<bool>;

    /// As [`has_pass`](Self::has_pass), and removes it: of several callers, one gets `true`.
    async fn take_pass(&self, hash: ContentHash) -> Result<bool>;

    /// The secret of this name, which becomes `fresh` if there is none yet.
    async fn secret(&self, name: &str, fresh: Vec<u8>) -> Result<Vec<u8>>;
}
