//! API keys, the page's sessions and signing secrets. Keys and tokens are stored only as hashes.

use std::sync::Arc;

use damda_core::{ContentHash, OwnerId};
use damda_store::{Key, KeySettings, Result, Store};
use jiff::Timestamp;

/// Who may get in.
pub struct Keys {
    store: Arc<Store>,
}

impl Keys {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { store }
    }

    /// All keys, revoked ones too.
    pub async fn list(&self) -> Result<Vec<Key>> {
        self.store.keys().await
    }

    /// Gives `false` if the name is taken.
    pub async fn add(&self, name: &str, key: &str) -> Result<bool> {
        self.store.add_key(name, ContentHash::of(key)).await
    }

    /// Gives `false` if no key of that name works.
    pub async fn revoke(&self, name: &str) -> Result<bool> {
        self.store.revoke_key(name).await
    }

    /// The name and the limits of a key that works.
    pub async fn find(&self, key: &str) -> Result<Option<(String, KeySettings)>> {
        self.store.working_key(ContentHash::of(key)).await
    }

    /// Changes the limits of the key of this name, and gives them, if there is such a key.
    pub async fn change_settings(
        &self,
        name: &str,
        change: impl FnOnce(&mut KeySettings),
    ) -> Result<Option<KeySettings>> {
        let Some(mut limits) = self.store.key_settings(name).await? else { return Ok(None) };
        change(&mut limits);
        self.store.set_key_settings(name, limits).await?;
        Ok(Some(limits))
    }

    /// Whether the key that the owner belonged to at `then` has been revoked, even if its name has
    /// a new key by now.
    pub async fn is_revoked(&self, owner: &OwnerId, then: Timestamp) -> Result<bool> {
        self.store.is_revoked(owner, then).await
    }

    /// Stores a sign-in code or a session's token.
    pub async fn add_token(&self, token: &str, expires_at: Timestamp) -> Result<()> {
        self.store.add_pass(ContentHash::of(token), expires_at).await
    }

    /// Whether a token is stored and has not expired.
    pub async fn has_token(&self, token: &str) -> Result<bool> {
        self.store.has_pass(ContentHash::of(token)).await
    }

    /// Ends a token. Only one caller gets `true`.
    pub async fn take_token(&self, token: &str) -> Result<bool> {
        self.store.take_pass(ContentHash::of(token)).await
    }

    /// The secret of this name, which is `fresh` if there was none.
    pub async fn secret(&self, name: &str, fresh: Vec<u8>) -> Result<Vec<u8>> {
        self.store.secret(name, fresh).await
    }
}
