//! Stores the messages and files of an export.

use std::collections::HashMap;
use std::io::Cursor;

use damda_core::{ContentHash, OwnerId};
use damda_store::Imported;

use super::service::Conversations;
use crate::error::Result;
use crate::usage::check_storage_quota;

/// What an export has of one file.
pub struct ImportFile {
    /// `None` if it was missing when the export was made.
    pub bytes: Option<Vec<u8>>,
    /// Its transcript, text or description.
    pub text: Option<String>,
}

impl Conversations {
    /// Fails if [`import`](Self::import) would, for an id that is stored with other content.
    pub async fn check_import(&self, owner: &OwnerId, messages: Vec<Imported>) -> Result<()> {
        Ok(self.store.check_import(owner, messages).await?)
    }

    /// Fails if the owner's storage quota has no room for these messages.
    pub async fn check_room(&self, owner: &OwnerId, messages: &[Imported]) -> Result<()> {
        let new: Vec<_> = messages.iter().map(|imported| &imported.message.parts[..]).collect();
        check_storage_quota(&self.store, owner, self.maintenance.limits.max_owner_bytes, new).await
    }

    /// Stores all of the messages or none, and gives how many were new.
    pub async fn import(
        &self,
        owner: &OwnerId,
        messages: Vec<Imported>,
        mut files: HashMap<ContentHash, ImportFile>,
    ) -> Result<u64> {
        let holds = self.maintenance.file_holds(owner);
        let storing = async {
            holds.hold(files.keys().copied().collect()).await?;
            for bytes in files.values_mut().filter_map(|file| file.bytes.take()) {
                self.attachments.put(owner, Box::new(Cursor::new(bytes))).await?;
            }
            self.store.import(owner, messages).await
        };
        let added = self.maintenance.while_holding(&holds, storing).await?;
        for (hash, file) in files {
            let lacks_text = matches!(self.store.media_text(owner, hash).await?, Some(None));
            if let Some(text) = file.text.filter(|_| lacks_text) {
                self.memory.set_attachment_text(owner, hash, &text).await?;
            }
        }
        let unread = self.store.unread_media(owner, u32::MAX).await?;
        self.maintenance.read_attachments(owner, None, unread).await?;
        Ok(added)
    }
}
