//! Refuses a turn that its owner has no room to store. Nothing is ever erased to make room.

use std::num::NonZeroU64;

use damda_core::{OwnerId, Part};
use damda_store::Store;

use crate::error::{Result, TurnError};

pub(crate) async fn check_storage_quota<'a>(
    store: &Store,
    owner: &OwnerId,
    quota: Option<NonZeroU64>,
    new: impl IntoIterator<Item = &'a [Part]>,
) -> Result<()> {
    let Some(quota) = quota.map(NonZeroU64::get) else { return Ok(()) };
    let mut stored = store.stored(owner).await?;
    let used = stored.bytes();
    for parts in new {
        stored.text_bytes += serde_json::json!(parts).to_string().len() as u64;
        for part in parts {
            if let Part::Media(media) = part {
                stored.files.insert(media.hash, media.bytes);
            }
        }
    }
    match stored.bytes() {
        all if all > quota => Err(TurnError::OverQuota { used, needed: all - used, quota }),
        _ => Ok(()),
    }
}
