//! A message as a line of an export.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use damda_core::{Conversation, Message, Part, Role, Status, Usage};
use damda_store::StoreError;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Engine;

/// One message. An import needs only the first four fields.
#[derive(Serialize, Deserialize)]
pub struct Line {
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

impl Engine {
    /// The line, without its line break.
    pub async fn export(
        &self,
        conversation: &Conversation,
        message: Message,
    ) -> Result<String, StoreError> {
        let mut files = Vec::new();
        for media in message.media() {
            let path = self.files.local_path(&conversation.owner, media.hash).await?;
            let bytes =
                tokio::fs::read(&path).await.map_err(|cause| StoreError::File { path, cause })?;
            files.push(ExportedFile {
                name: media.name.clone(),
                mime: media.mime.clone(),
                base64: BASE64_STANDARD.encode(bytes),
                text: self.store.media_text(&conversation.owner, media.hash).await?.flatten(),
            });
        }
        let line = Line {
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
        };
        Ok(serde_json::to_string(&line)?)
    }
}
