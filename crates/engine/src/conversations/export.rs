//! A message as a line of an export.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use damda_core::{ContentHash, Conversation, MediaRef, Message, Part, Role, Status, Usage};
use damda_store::{NewFact, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::service::Conversations;

/// One message. An import needs only the first four fields.
#[derive(Serialize, Deserialize)]
pub struct ExportLine {
    /// Its conversation's name or id.
    pub conversation: String,
    /// Unique in that conversation.
    pub id: String,
    /// Who wrote it.
    pub role: Role,
    /// Its words.
    pub text: String,
    /// The writer's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// When it was written.
    pub created_at: Option<Timestamp>,
    /// Its conversation's title.
    pub title: Option<String>,
    /// Whether it still counts.
    pub status: Option<Status>,
    /// Present when the message is more than its text; it then takes the text's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Vec<Part>>,
    /// Its tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The model that wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Its files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attachments: Option<Vec<ExportedFile>>,
    /// Those of its files that were missing or damaged, and so are not among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<MissingFile>>,
    /// Set if its turn was stopped or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupted: Option<bool>,
    /// Its facts in the profile. Where this is absent, an import reads it for some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Vec<NewFact>>,
}

/// An original.
#[derive(Serialize, Deserialize)]
pub struct ExportedFile {
    /// Its name.
    pub name: String,
    /// Its type.
    pub mime: String,
    /// Its bytes.
    pub base64: String,
    /// Its transcript, text or description, which would cost a model's work to make again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// An original that could not be read.
#[derive(Serialize, Deserialize)]
pub struct MissingFile {
    /// Its name.
    pub name: String,
    /// Its content's hash, as in `parts`.
    pub hash: ContentHash,
    /// Its transcript, text or description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Conversations {
    /// One message, with its files.
    pub async fn export(
        &self,
        conversation: &Conversation,
        message: Message,
    ) -> Result<ExportLine, StoreError> {
        let mut files = Vec::new();
        let mut missing = Vec::new();
        for media in message.media() {
            let path = self.attachments.path(&conversation.owner, media.hash).await?;
            let MediaRef { name, mime, hash, .. } = media.clone();
            let text = self.store.media_text(&conversation.owner, hash).await?.flatten();
            match tokio::fs::read(&path).await.ok().filter(|bytes| ContentHash::of(bytes) == hash) {
                Some(bytes) => files.push(ExportedFile {
                    name,
                    mime,
                    base64: BASE64_STANDARD.encode(bytes),
                    text,
                }),
                None => missing.push(MissingFile { name, hash, text }),
            }
        }
        let facts = match message.role {
            Role::User => self.store.facts_of(conversation, &message.id).await?,
            _ => None,
        };
        Ok(ExportLine {
            // An empty list keeps another person's words from becoming facts in an import.
            facts: facts.filter(|facts| !facts.is_empty() || message.name.is_some()),
            conversation: conversation.label().into(),
            id: message.id.to_string(),
            role: message.role,
            text: message.text(),
            name: message.name,
            created_at: Some(message.created_at),
            title: Some(conversation.title.clone()),
            status: Some(message.status),
            parts: Some(message.parts)
                .filter(|parts| !matches!(&parts[..], [Part::Text { text }] if !text.is_empty())),
            usage: message.usage,
            model: message.model,
            attachments: Some(files).filter(|files| !files.is_empty()),
            missing: Some(missing).filter(|files| !files.is_empty()),
            interrupted: message.is_interrupted.then_some(true),
        })
    }
}
