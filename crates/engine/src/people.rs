//! Joins one person's accounts, and erases a person.

use damda_store::{OwnerName, StoreError};

use crate::error::Result;
use crate::{Engine, Holder};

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
        let linking = async |holder: &Holder| {
            holder.hold(originals.clone()).await?;
            for &hash in &originals {
                let path = self.files.local_path(&from, hash).await?;
                match std::fs::File::open(&path) {
                    Ok(file) => drop(self.files.put(&to, Box::new(file)).await?),
                    Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
                    Err(cause) => return Err(StoreError::File { path, cause }),
                }
            }
            self.store.link(joining, staying, (from.clone(), to.clone())).await
        };
        self.holding(&to, linking).await?;
        self.erase_files().await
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
