//! What a model was given in a turn, put together again from ids and limits. No text is stored for
//! this, so deleting a message deletes it here too.

use damda_core::{Accepts, Conversation, Describer, MediaRef, MessageId, Part};
use damda_media::{Fitted, MediaError};
use damda_memory::Context;
use damda_store::StoreError;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::error::Result;
use crate::{Catalog, Engine, Report, VisionModel};

const TRAIL: &str = "trail";

/// It is stored beside the report's own fields.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    pub(crate) question: Option<MessageId>,
    /// The place of each file among the question's parts, and the limits that it was fitted to.
    pub(crate) files: Vec<(usize, Accepts)>,
    pub(crate) describer: Option<String>,
    /// With how many of its bytes fitted.
    pub(crate) summary: Option<(MessageId, usize)>,
    /// For each recalled message: its conversation's id, the part, the first byte and the length.
    pub(crate) excerpts: Vec<(String, usize, usize, usize)>,
    /// The files of each earlier message in the prompt, the newest first and recalled ones last.
    /// This and the next two serve the turn's search for evidence, and are not stored.
    #[serde(skip)]
    pub(crate) earlier_files: Vec<Vec<MediaRef>>,
    /// The names of the recalled ones.
    #[serde(skip)]
    pub(crate) recalled_files: Vec<String>,
    /// What people and tools wrote earlier in the prompt, if the turn has a schema.
    #[serde(skip)]
    pub(crate) earlier_words: String,
}

/// A turn, as its model saw it.
pub struct Inspection {
    /// What was done.
    pub report: Report,
    /// Each of the question's files that the model got, and the form that it got.
    pub files: Vec<(MediaRef, Result<Fitted, MediaError>)>,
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

impl Trail {
    pub(crate) fn remember(&mut self, question: &damda_core::Message, context: &Context) {
        self.question = Some(question.id.clone());
        self.summary = context.summary_id.clone().zip(context.summary.as_ref().map(String::len));
        let excerpts = context.recalled.iter().map(|found| {
            (found.conversation.id.to_string(), found.place.0, found.place.1, found.excerpt.len())
        });
        self.excerpts = excerpts.collect();
    }
}

impl Report {
    pub(crate) fn stored(&self) -> Value {
        let mut stored = serde_json::json!(self);
        stored[TRAIL] = serde_json::json!(self.trail);
        stored
    }
}

impl Engine {
    /// The turn with this question or reply. One from before trails were kept has its report alone.
    pub async fn inspect(
        &self,
        conversation: &Conversation,
        message: &MessageId,
        catalog: &dyn Catalog,
    ) -> Result<Option<Inspection>> {
        let Some(stored) = self.store.report(&conversation.id, Some(message)).await? else {
            return Ok(None);
        };
        let trail = Trail::deserialize(&stored[TRAIL]).unwrap_or_default();
        let report = Report::deserialize(&stored).map_err(StoreError::from)?;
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
        let files = self.fitted_again(conversation, &trail, catalog).await?;
        Ok(Some(Inspection { report, files, summary, recalled }))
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
        let (conversation, title) = (source.id.to_string(), source.title);
        Ok(Some(Excerpt {
            conversation,
            title,
            id: id.into(),
            text,
            created_at: message.created_at,
        }))
    }

    /// The same limits find the same copies in the cache.
    async fn fitted_again(
        &self,
        conversation: &Conversation,
        trail: &Trail,
        catalog: &dyn Catalog,
    ) -> Result<Vec<(MediaRef, Result<Fitted, MediaError>)>> {
        let (owner, mut files) = (&conversation.owner, Vec::new());
        let Some(id) = trail.question.as_ref().filter(|_| !trail.files.is_empty()) else {
            return Ok(files);
        };
        let Some(question) = self.store.message(&conversation.id, id).await? else {
            return Ok(files);
        };
        let describer = describer(trail.describer.as_deref(), catalog).await;
        for (at, accepts) in &trail.files {
            let Some(Part::Media(media)) = question.parts.get(*at) else { continue };
            let fitting = async {
                let original = self.original(owner, media).await?;
                let describer = describer.as_ref().map(|model| model as &dyn Describer);
                Box::pin(self.media.fit_with(&original, accepts, describer)).await
            };
            files.push((media.clone(), fitting.await));
        }
        Ok(files)
    }
}

async fn describer(name: Option<&str>, catalog: &dyn Catalog) -> Option<VisionModel> {
    let (name, usual) = (name?, catalog.chat(None).ok()?);
    let spare = [usual.vision, usual.spare_vision]
        .into_iter()
        .flatten()
        .find(|model| model.profile().name == name);
    let model = spare.or_else(|| Some(catalog.chat(Some(name)).ok()?.chat))?;
    model.discover().await;
    Some(VisionModel::new(model))
}
