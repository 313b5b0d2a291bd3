//! The stored originals, and the media pipelines that fit them.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use damda_core::{ContentHash, MediaRef, OwnerId};
use damda_media::{Cache, Fetcher, Input, Media, MediaError};
use damda_store::{MediaFiles, Store, StoreError};

use super::derived_text;

const STATELESS_CACHE_BYTES: u64 = 64 << 20;
const DRY_RUN_CACHE_BYTES: u64 = 256 << 20;

/// Everyone's files.
pub struct Attachments {
    pub(super) store: Arc<Store>,
    files: Arc<dyn MediaFiles>,
    media: Media,
    stateless_media: Media,
    fetcher: Fetcher,
    max_download_bytes: u64,
}

impl Attachments {
    pub(crate) fn new(
        store: Arc<Store>,
        files: Arc<dyn MediaFiles>,
        media: Media,
        fetcher: Fetcher,
        max_download_bytes: u64,
    ) -> Self {
        let stateless_media = media.clone().with_cache(Cache::in_memory(STATELESS_CACHE_BYTES));
        let media = derived_text::shared_through(&store, media);
        Self { store, files, media, stateless_media, fetcher, max_download_bytes }
    }

    /// The pipeline for stored files, which keeps its results on disk.
    pub fn media(&self) -> &Media {
        &self.media
    }

    /// The pipeline for files that are not stored, which keeps its results in memory.
    pub fn stateless_media(&self) -> &Media {
        &self.stateless_media
    }

    /// Reads earlier results from disk and writes none there, where nothing would delete them.
    pub(crate) fn dry_run_media(&self) -> Media {
        let cache = Cache::in_memory(DRY_RUN_CACHE_BYTES).reading_from(self.media.cache().clone());
        self.media.clone().with_cache(cache)
    }

    pub(crate) fn files(&self) -> &dyn MediaFiles {
        &*self.files
    }

    /// What a message of this owner's says of the file, if one has it.
    pub async fn find(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
    ) -> Result<Option<MediaRef>, StoreError> {
        self.store.find_media(owner, hash).await
    }

    /// Where a stored file can be read on this machine.
    pub async fn path(&self, owner: &OwnerId, hash: ContentHash) -> Result<PathBuf, StoreError> {
        self.files.local_path(owner, hash).await
    }

    /// A stored file. It met its sender's limits when it came, so the widest ones apply.
    pub async fn original(&self, owner: &OwnerId, media: &MediaRef) -> Result<Input, MediaError> {
        let path = self.path(owner, media.hash).await;
        let path = path.map_err(|error| MediaError::Io(error.to_string()))?;
        Ok(Input::from_path(path)?
            .with_name(&media.name)
            .with_content_type(&media.mime)
            .with_owner(owner.clone())
            .with_hash(media.hash)
            .with_administrator_limits())
    }

    /// The file must be held, or it may be erased before a message has it.
    pub(crate) async fn put(
        &self,
        owner: &OwnerId,
        content: Box<dyn Read + Send>,
    ) -> Result<ContentHash, StoreError> {
        self.files.put(owner, content).await
    }

    /// What gets one turn's attachments by URL.
    pub(crate) fn fetcher_for_turn(&self) -> Result<Fetcher, MediaError> {
        if !self.media.settings().enabled {
            return Err(MediaError::Disabled);
        }
        Ok(self.fetcher.clone().with_total(self.max_download_bytes))
    }
}
