//! The people who talk through chat apps: their accounts, and their one memory.

use std::sync::Arc;

use damda_store::{Account, OwnerName, Pairing, Store, StoreError};

use crate::attachments::Attachments;
use crate::conversations::Conversations;
use crate::error::Result;
use crate::maintenance::Maintenance;

/// Everyone who has written to the bot.
pub struct People {
    pub(crate) store: Arc<Store>,
    pub(crate) attachments: Arc<Attachments>,
    pub(crate) maintenance: Arc<Maintenance>,
    pub(crate) conversations: Arc<Conversations>,
}

impl People {
    /// The account of this name.
    pub async fn account(&self, account: &str) -> Result<Option<Account>, StoreError> {
        Ok(self.store.accounts(Some(account)).await?.pop())
    }

    /// All accounts.
    pub async fn accounts(&self) -> Result<Vec<Account>, StoreError> {
        self.store.accounts(None).await
    }

    /// The pairing codes that are waiting.
    pub async fn pairings(&self) -> Result<Vec<Pairing>, StoreError> {
        self.store.pairings().await
    }

    /// Lets in the account that was given this code, and gives its name.
    pub async fn approve(&self, code: &str) -> Result<Option<String>, StoreError> {
        self.store.approve(code).await
    }

    /// Gives two people, as [`Account::person`] names them, one memory.
    pub async fn link(&self, staying: &str, joining: &str) -> Result<()> {
        if staying == joining {
            return Ok(());
        }
        let from = self.store.ensure_owner(&OwnerName::of_person(joining)).await?;
        let to = self.store.ensure_owner(&OwnerName::of_person(staying)).await?;
        // Copied first and removed last, so that a message has its file wherever this stops.
        let originals = self.store.media_of(&from).await?;
        let holds = self.maintenance.file_holds(&to);
        let linking = async {
            holds.hold(originals.clone()).await?;
            for &hash in &originals {
                let path = self.attachments.path(&from, hash).await?;
                match tokio::fs::File::open(&path).await {
                    Ok(file) => {
                        self.attachments.put(&to, Box::new(file.into_std().await)).await?;
                    }
                    Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
                    Err(cause) => return Err(StoreError::File { path, cause }),
                }
            }
            self.store.link(joining, staying, (from.clone(), to.clone())).await
        };
        self.maintenance.while_holding(&holds, linking).await?;
        self.maintenance.erase_files().await
    }

    /// Erases a person's accounts, conversations and files. What they said in a group is the
    /// group's, and stays.
    pub async fn forget(&self, person: &str) -> Result<()> {
        let owner = self.store.ensure_owner(&OwnerName::of_person(person)).await?;
        self.conversations.delete_all(&owner).await?;
        Ok(self.store.forget_person(person).await?)
    }
}
