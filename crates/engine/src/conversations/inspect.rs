//! What a model was given in a turn, put together again from ids and limits. No text is stored for
//! this, so deleting a message deletes it here too.

use damda_core::{Accepts, Conversation, Describer, MediaRef, MessageId, OwnerId, Part};
use damda_media::{Fitted, MediaError, Selection};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::service::Conversations;
use crate::attachments::VisionModel;
use crate::error::Result;
use crate::models::Catalog;
use crate::report::{Report, Trail};

/// A turn, as its model saw it.
pub struct Inspection {
    /// What was done.
    pub report: Report,
    /// Each of the question's files that the model got, and the form that it got.
    pub files: Vec<(MediaRef, Result<Fitted, MediaError>)>,
    /// Each long file that passages were chosen from, and those passages.
    pub passages: Vec<(MediaRef, Result<Fitted, MediaError>)>,
    /// The files of earlier and recalled messages that were in its prompt, unless deleted since.
    pub resent: Vec<MediaRef>,
    /// The summary in its prompt.
    pub summary: Option<String>,
    /// In the order of the report's `recalled`; `None` for one that has been deleted since.
    pub recalled: Vec<Option<Excerpt>>,
}

/// What recall put in a prompt.
#[derive(Serialize, ToSchema)]
pub struct Excerpt {
    /// The id of the conversation that it is from.
    pub conversation: String,
    /// That conversation's title.
    pub title: String,
    /// The message's id.
    pub id: String,
    /// The words.
    pub text: String,
    /// When they were written.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl Conversations {
    /// The turn with this question or reply. One from before trails were kept has its report alone.
    pub async fn inspect(
        &self,
        conversation: &Conversation,
        message: &MessageId,
        catalog: &dyn Catalog,
    ) -> Result<Option<Inspection>> {
        let Some(report) = self.report(conversation, Some(message)).await? else {
            return Ok(None);
        };
        let trail = &report.trail;
        let summary = match &trail.summary {
            Some((id, bytes)) => self.store.message(&conversation.id, id).await?.map(|summary| {
                let text = summary.text();
                text[..text.floor_char_boundary(*bytes)].to_owned()
            }),
            None => None,
        };
        let mut recalled = Vec::new();
        for (entry, place) in report.recalled.iter().zip(&trail.excerpts) {
            recalled.push(self.excerpt(conversation, &entry.id, place).await?);
        }
        let owner = &conversation.owner;
        let has_files = !trail.files.is_empty() || !trail.passages.is_empty();
        let describer = describer(trail.describer.as_deref().filter(|_| has_files), catalog).await;
        let describer = describer.as_ref();
        let files = self.own_files(conversation, trail, describer).await?;
        let mut passages = Vec::new();
        for (hash, chosen, accepts) in &trail.passages {
            let Some(media) = self.attachments.find(owner, *hash).await? else { continue };
            let selection = Selection::Passages(chosen.clone());
            let fitted = self.fit_again(owner, &media, selection, accepts, describer).await;
            passages.push((media, fitted));
        }
        let mut resent = Vec::new();
        for hash in &trail.resent {
            resent.extend(self.attachments.find(owner, *hash).await?);
        }
        Ok(Some(Inspection { report, files, passages, resent, summary, recalled }))
    }

    async fn excerpt(
        &self,
        asked_in: &Conversation,
        id: &str,
        &(ref source, part, start, length): &(String, usize, usize, usize),
    ) -> Result<Option<Excerpt>> {
        let Some(source) = self.store.find_conversation(&asked_in.owner, source).await? else {
            return Ok(None);
        };
        let Some(message) = self.store.message(&source.id, &id.into()).await? else {
            return Ok(None);
        };
        let mut text =
            self.memory.excerpt(&source.owner, &message, part, start..start + length).await?;
        text.truncate(text.floor_char_boundary(length));
        let conversation = source.id.to_string();
        let title = source.title;
        Ok(Some(Excerpt {
            conversation,
            title,
            id: id.into(),
            text,
            created_at: message.created_at,
        }))
    }

    async fn own_files(
        &self,
        conversation: &Conversation,
        trail: &Trail,
        describer: Option<&VisionModel>,
    ) -> Result<Vec<(MediaRef, Result<Fitted, MediaError>)>> {
        let owner = &conversation.owner;
        let mut files = Vec::new();
        let Some(id) = trail.question.as_ref().filter(|_| !trail.files.is_empty()) else {
            return Ok(files);
        };
        let Some(question) = self.store.message(&conversation.id, id).await? else {
            return Ok(files);
        };
        for (at, accepts) in &trail.files {
            let Some(Part::Media(media)) = question.parts.get(*at) else { continue };
            let fitting =
                self.fit_again(owner, media, Selection::WholeOrOutline, accepts, describer);
            files.push((media.clone(), fitting.await));
        }
        Ok(files)
    }

    /// The same limits find the same copies in the cache.
    async fn fit_again(
        &self,
        owner: &OwnerId,
        media: &MediaRef,
        selection: Selection,
        accepts: &Accepts,
        describer: Option<&VisionModel>,
    ) -> Result<Fitted, MediaError> {
        let original = self.attachments.original(owner, media).await?.with_selection(selection);
        let describer = describer.map(|model| model as &dyn Describer);
        Box::pin(self.attachments.media().fit_with(&original, accepts, describer)).await
    }
}

async fn describer(name: Option<&str>, catalog: &dyn Catalog) -> Option<VisionModel> {
    let name = name?;
    let usual = catalog.chat(None).ok()?;
    let spare = [usual.vision, usual.spare_vision]
        .into_iter()
        .flatten()
        .find(|model| model.profile().name == name);
    let model = spare.or_else(|| Some(catalog.chat(Some(name)).ok()?.chat))?;
    model.discover().await;
    Some(VisionModel::new(model))
}
