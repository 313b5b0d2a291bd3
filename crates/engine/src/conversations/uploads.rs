//! Keeps the files that are uploaded ahead of any message.

use damda_core::{ContentHash, MediaRef, MessageId, OwnerId, Part};
use damda_store::{OwnerName, StoreError, Upload};
use jiff::Timestamp;

use super::service::Conversations;
use crate::error::{Result, TurnError};
use crate::request::Attachment;
use crate::usage::check_storage_quota;

impl Conversations {
    /// Stores a file of a kind that Damda reads. The inner error says why it is not one.
    pub async fn add_upload(
        &self,
        owner: &OwnerName,
        file: Attachment,
        purpose: String,
    ) -> Result<Result<Upload, damda_media::MediaError>> {
        let owner = self.owners.refresh(owner).await?;
        let hash = file.content_hash().await?;
        let detecting = async {
            let input = file.input?;
            Ok((self.attachments.stateless_media().detect(&input).await?, input))
        };
        let (format, input) = match detecting.await {
            Ok(detected) => detected,
            Err(error) => return Ok(Err(error)),
        };
        let media = MediaRef::new(&file.name, format.mime(), hash, input.source().size());
        let quota = self.maintenance.limits.max_owner_bytes;
        check_storage_quota(&self.store, &owner, quota, [&[Part::Media(media.clone())][..]])
            .await?;
        let id = format!("file-{}", MessageId::generate());
        let upload = Upload { id, owner, media, purpose, created_at: Timestamp::now() };
        self.store_upload(&upload, hash, input.source()).await?;
        Ok(Ok(upload))
    }

    async fn store_upload(
        &self,
        upload: &Upload,
        hash: ContentHash,
        source: &damda_media::Source,
    ) -> Result<()> {
        let holds = self.maintenance.file_holds(&upload.owner);
        let storing = async {
            holds.hold(vec![hash]).await?;
            let unreadable =
                |cause| StoreError::File { path: upload.media.name.clone().into(), cause };
            self.attachments.put(&upload.owner, source.reader().map_err(unreadable)?).await?;
            self.store.add_upload(upload).await
        };
        self.maintenance.while_holding(&holds, storing).await.map_err(TurnError::from)
    }

    /// The owner's upload with this id.
    pub async fn upload(&self, owner: &OwnerName, id: &str) -> Result<Option<Upload>, StoreError> {
        self.store.upload(owner, id).await
    }

    /// The owner's uploads, oldest first.
    pub async fn uploads(&self, owner: &OwnerName) -> Result<Vec<Upload>, StoreError> {
        match self.store.find_owner(owner).await? {
            Some(owner) => self.store.uploads(&owner).await,
            None => Ok(Vec::new()),
        }
    }

    /// Erases an upload. The messages that it was sent in keep their copies.
    pub async fn delete_upload(&self, upload: &Upload) -> Result<()> {
        self.store.delete_upload(upload).await?;
        self.maintenance.finish_erasing().await
    }

    pub(super) async fn delete_uploads(&self, owner: &OwnerId) -> Result<()> {
        for upload in self.store.uploads(owner).await? {
            self.delete_upload(&upload).await?;
        }
        Ok(())
    }
}
