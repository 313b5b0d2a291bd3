//! Lists and erases the end users of a key.

use damda_store::{OwnerName, OwnerTotals, StoreError};

use super::service::Conversations;
use crate::error::Result;

impl Conversations {
    /// Up to `limit` of a key's end users, in order of name, from after the name `after`. The key
    /// `None` is the administrator's.
    pub async fn end_users(
        &self,
        key: Option<&str>,
        after: &str,
        limit: u32,
    ) -> Result<Vec<OwnerTotals>, StoreError> {
        self.store.end_users(key, after, limit).await
    }

    /// Erases all that an end user has stored, and takes their name off their usage. Gives whether
    /// there was such a user.
    pub async fn erase_end_user(&self, name: &OwnerName) -> Result<bool> {
        let Some(owner) = self.store.find_owner(name).await? else { return Ok(false) };
        // The name goes only after the data, so that an erasure that fails can be asked for again.
        self.delete_all(&owner).await?;
        self.store.forget_owner_name(&owner).await?;
        self.owners.forget(name);
        // A turn may have begun a conversation meanwhile.
        self.delete_all(&owner).await?;
        self.store.finish_scrubs().await?;
        Ok(true)
    }
}
