//! Maps callers' names to the owners of stored data.

use std::sync::Arc;
use std::time::Duration;

use damda_core::OwnerId;
use damda_store::{OwnerName, Store, StoreError};
use moka::sync::Cache;

/// Another process may erase an owner, so the cache is trusted only for this long.
const CACHED_FOR: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Owners {
    store: Arc<Store>,
    ids: Cache<OwnerName, OwnerId>,
}

impl Owners {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { store, ids: Cache::builder().max_capacity(10_000).time_to_live(CACHED_FOR).build() }
    }

    /// The owner of that name, created if need be.
    pub(crate) async fn ensure(&self, name: &OwnerName) -> Result<OwnerId, StoreError> {
        match self.ids.get(name) {
            Some(owner) => Ok(owner),
            None => self.refresh(name).await,
        }
    }

    pub(crate) fn forget(&self, name: &OwnerName) {
        self.ids.invalidate(name);
    }

    /// As [`ensure`](Self::ensure), without trusting the cache.
    pub(crate) async fn refresh(&self, name: &OwnerName) -> Result<OwnerId, StoreError> {
        let owner = self.store.ensure_owner(name).await?;
        self.ids.insert(name.clone(), owner.clone());
        Ok(owner)
    }
}
