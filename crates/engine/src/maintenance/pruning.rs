//! Keeps stored data within the operator's limits on age and size.

use damda_store::{Expired, OwnerTotals};
use jiff::Timestamp;

use super::erasure::undeletable;
use super::service::Maintenance;
use crate::error::Result;

const DAY_SECS: i64 = 86_400;

impl Maintenance {
    /// It moves once a day, at midnight UTC, so that a summary is written again no more often.
    fn expiry(&self) -> Option<Timestamp> {
        let days = i64::from(self.limits.retention_days?.get());
        Timestamp::from_second((Timestamp::now().as_second() / DAY_SECS - days) * DAY_SECS).ok()
    }

    /// The conversations that have messages past `retention_days`. Unless it is a dry run, those
    /// messages are erased, and so are uploads of that age.
    pub async fn prune(&self, is_dry_run: bool) -> Result<Vec<Expired>> {
        let Some(before) = self.expiry() else { return Ok(Vec::new()) };
        let expired = self.store.expired(before).await?;
        let uploads = self.store.uploads_before(before).await?;
        if is_dry_run || (expired.is_empty() && uploads.is_empty()) {
            return Ok(expired);
        }
        for upload in &uploads {
            self.store.delete_upload(upload).await?;
        }
        for Expired { conversation, .. } in &expired {
            let outcome = self.store.expire(conversation, before).await;
            self.memory.drop_cached(&conversation.owner, &conversation.id).await;
            outcome?;
        }
        self.finish_erasing().await?;
        Ok(expired)
    }

    /// The owners who can store no more.
    pub async fn owners_over_quota(&self) -> Result<Vec<OwnerTotals>> {
        let Some(quota) = self.limits.max_owner_bytes else { return Ok(Vec::new()) };
        let mut owners = self.store.all_owner_totals().await?;
        owners.retain(|owner| owner.bytes >= quota.get());
        Ok(owners)
    }

    /// Evicts fitted copies and derived text beyond their limit, and gives the bytes that went.
    pub async fn shrink_derived(&self) -> Result<u64> {
        let cache = self.attachments.media().cache().clone();
        let max_bytes = self.limits.max_derived_bytes;
        let shrinking = tokio::task::spawn_blocking(move || cache.shrink_to(max_bytes));
        Ok(shrinking.await.unwrap_or_else(|error| Err(error.into())).map_err(undeletable)?)
    }
}
