//! Stores the text by which an attachment is found.

use std::sync::Arc;

use damda_core::{Accepts, Conversation, Describer, MediaRef, OwnerId};
use damda_media::{FittedPart, MediaError, Selection};
use damda_store::OwnerName;

use super::erasure::ErasureMark;
use super::service::Maintenance;
use crate::attachments::VisionModel;
use crate::error::Result;
use crate::models::Catalog;
use crate::usage::Quotas;

/// Besides those of the turn's own conversation, so that a large import is worked off in steps.
const OTHER_ATTACHMENTS_PER_JOB: u32 = 16;
/// About 400 pages of text are made searchable from one document.
const SEARCHABLE_TOKENS: u32 = 300_000;

impl Maintenance {
    /// Reads all of a conversation's unread attachments, and a few of its owner's others.
    pub(super) async fn read_new_attachments(
        &self,
        conversation: &Conversation,
        describer: Option<&dyn Describer>,
    ) -> Result<()> {
        let owner = &conversation.owner;
        let mut unread = self.store.unread_media(owner, OTHER_ATTACHMENTS_PER_JOB).await?;
        if unread.len() == OTHER_ATTACHMENTS_PER_JOB as usize {
            let own = self.store.unread_media_in(conversation).await?;
            unread.retain(|other| own.iter().all(|own| own.hash != other.hash));
            unread.splice(..0, own);
        }
        self.read_attachments(owner, describer, unread).await
    }

    /// Tries again to read the attachments that failed before, for a process that keeps running.
    pub(super) async fn retry_attachments(
        &self,
        catalog: &dyn Catalog,
        quotas: &Arc<Quotas>,
    ) -> Result<()> {
        for (owner, name) in self.store.owners_with_retries().await? {
            self.read_due_attachments(&owner, &name, catalog, quotas).await?;
        }
        Ok(())
    }

    /// Reads a few of an owner's attachments, outside any turn.
    pub(super) async fn read_due_attachments(
        &self,
        owner: &OwnerId,
        name: &OwnerName,
        catalog: &dyn Catalog,
        quotas: &Arc<Quotas>,
    ) -> Result<()> {
        let Ok(models) = catalog.chat(None) else { return Ok(()) };
        let describer = VisionModel::of(&models).await;
        let describer = describer.as_ref().map(|model| model as &dyn Describer);
        let unread = self.store.unread_media(owner, OTHER_ATTACHMENTS_PER_JOB).await?;
        let reading = self.read_attachments(owner, describer, unread);
        self.accounting.payer(owner, quotas.limit_of(name).await?).paying_for(reading).await
    }

    /// Stores each attachment's transcript, text, or description and print. Without a describer,
    /// pictures wait for a later turn. So does one that fails for a cause that may pass.
    pub(crate) async fn read_attachments(
        &self,
        owner: &OwnerId,
        describer: Option<&dyn Describer>,
        unread: Vec<MediaRef>,
    ) -> Result<()> {
        let mut accepts = Accepts::default();
        accepts.max_text_tokens = Some(SEARCHABLE_TOKENS);
        for media in unread.iter().filter(|media| describer.is_some() || !media.is_image()) {
            let mark = ErasureMark::now();
            let fitting = async {
                let original = self
                    .attachments
                    .original(owner, media)
                    .await?
                    .with_selection(Selection::WithoutPictures);
                Box::pin(self.attachments.media().fit_with(&original, &accepts, describer)).await
            };
            let (parts, is_partial) = match fitting.await {
                Ok(fitted) => (Some(fitted.parts), fitted.is_partial),
                Err(MediaError::Disabled) => continue,
                Err(error) if is_permanent(&error) => (Some(Vec::new()), false),
                Err(_) => (None, true),
            };
            // It may have been deleted while it was read.
            self.follow_erasures(mark).await?;
            if let Some(parts) = parts {
                let texts = parts.into_iter().filter_map(|part| match part {
                    FittedPart::Text { text, .. } => Some(text),
                    _ => None,
                });
                let text = texts.collect::<Vec<_>>().join("\n");
                self.memory.set_attachment_text(owner, media.hash, &text).await?;
            }
            if is_partial {
                self.store.retry_media_later(owner, media.hash).await?;
            }
        }
        Ok(())
    }
}

fn is_permanent(error: &MediaError) -> bool {
    use MediaError::{Damaged, Empty, Locked, OverLimit, Unsupported};
    matches!(error, Empty | Unsupported(_) | Damaged { .. } | Locked | OverLimit { .. })
}
