//! Lets servers that share a database transcribe and describe each file once among them.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};
use damda_media::{Media, Readings};
use damda_store::Store;

struct InDatabase(Arc<Store>);

#[async_trait]
impl Readings for InDatabase {
    async fn get(&self, owner: &OwnerId, file: ContentHash, way: ContentHash) -> Option<Vec<u8>> {
        self.0.derived_text(owner, file, way).await.ok()?
    }

    async fn put(&self, owner: &OwnerId, file: ContentHash, way: ContentHash, text: Vec<u8>) {
        if let Err(error) = self.0.put_derived_text(owner, file, way, text).await {
            tracing::warn!(%error, "a transcript or description was not shared");
        }
    }
}

pub(super) fn shared_through(store: &Arc<Store>, media: Media) -> Media {
    if !store.is_shared() {
        return media;
    }
    let cache = media.cache().clone().sharing(Arc::new(InDatabase(store.clone())));
    media.with_cache(cache)
}
