//! Joins one person's accounts, and erases a person.

use damda_store::{OwnerName, StoreError};

use crate::Engine;
use crate::error::Result;

impl Engine {
    /// Gives two people, as [`Account::person`](damda_store::Account) names them, one memory.
    pub async fn link_people(&self, staying: &str, joining: &str) -> Result<()> {
        if staying == joining {
            return Ok(());
        }
        let from = self.store.ensure_owner(&OwnerName::of_person(joining)).await?;
        let to = self.store.ensure_owner(&OwnerName::of_person(staying)).await?;
        // Copied first and removed last, so that a message has its file wherever this stops.
        let originals = self.store.media_of(&from).await?;
        for &hash in &originals {
            let path = self.files.local_path(&from, hash).await?;
            let file =
                std::fs::File::open(&path).map_err(|cause| StoreError::File { path, cause })?;
            self.files.put(&to, Box::new(file)).await?;
        }
        self.store.link(joining, staying, (from.clone(), to)).await?;
        self.remove_originals(&from, originals).await
    }

    /// Erases a person's accounts, conversations and files. What they said in a group is the
    /// group's, and stays.
    pub async fn forget_person(&self, person: &str) -> Result<()> {
        let owner = self.store.ensure_owner(&OwnerName::of_person(person)).await?;
        for listed in self.store.list_conversations(&owner, None, u32::MAX).await? {
            self.delete(&listed.conversation).await?;
        }
        Ok(self.store.forget_person(person).await?)
    }
}
