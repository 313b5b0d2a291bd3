//! Conversations and their messages, as stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::tokens::estimate;
use crate::{ConversationId, MediaRef, MessageId, OwnerId, Part, Usage};

/// A thread of messages with one owner.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Conversation {
    /// Its id.
    pub id: ConversationId,
    /// Whose it is.
    #[serde(skip)]
    pub owner: OwnerId,
    /// The name that the owner gave it, unique for that owner.
    pub name: Option<String>,
    /// Taken from the first message.
    pub title: String,
    /// The model chosen for it, in place of the configured one.
    pub model: Option<String>,
    /// When it began.
    pub created_at: Timestamp,
    /// When its newest message was written.
    pub updated_at: Timestamp,
}

impl Conversation {
    /// An empty conversation, not yet stored.
    pub fn new(owner: OwnerId, name: Option<String>) -> Self {
        Self { name, ..Self::known(ConversationId::generate(), owner, Timestamp::now()) }
    }

    /// For Damda's own crates; not part of the stable API.
    #[doc(hidden)]
    pub fn known(id: ConversationId, owner: OwnerId, created_at: Timestamp) -> Self {
        Self {
            id,
            owner,
            name: None,
            title: String::new(),
            model: None,
            created_at,
            updated_at: created_at,
        }
    }

    /// What its owner calls it: the name, or else the id.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(self.id.as_str())
    }
}

/// Who wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A person.
    User,
    /// A model.
    Assistant,
    /// The operator or the calling program.
    System,
    /// A summary of older messages.
    Summary,
    /// A tool, answering a call.
    Tool,
}

impl Role {
    /// The name used in files and in the database.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::System => "system",
            Self::Summary => "summary",
            Self::Tool => "tool",
        }
    }
}

/// Whether a message still goes into prompts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Sent verbatim.
    #[default]
    Active,
    /// Covered by the summary; still readable and searchable.
    Summarized,
    /// Replaced by an edit or by a newer summary.
    Superseded,
    /// Left out of prompts: the provider refused it, or it was to replace messages and got no answer.
    Failed,
}

impl Status {
    /// The name used in files and in the database.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Summarized => "summarized",
            Self::Superseded => "superseded",
            Self::Failed => "failed",
        }
    }
}

/// One message of a conversation.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// Its id, unique within the conversation.
    pub id: MessageId,
    /// Its place in the conversation, from 1; 0 until it is stored. Clocks do not decide order.
    pub seq: u64,
    /// Who wrote it.
    pub role: Role,
    /// The writer's name, where several people talk.
    pub name: Option<String>,
    /// What it holds.
    pub parts: Vec<Part>,
    /// Whether it still goes into prompts.
    pub status: Status,
    /// Whether its turn was stopped or failed: a question without a whole answer, or a reply that
    /// breaks off.
    pub is_interrupted: bool,
    /// What writing it took, for a model's message.
    pub usage: Option<Usage>,
    /// The model that wrote it.
    pub model: Option<String>,
    /// When it was written.
    pub created_at: Timestamp,
}

impl Message {
    /// An active message, written now.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self::known(MessageId::generate(), role, parts, Timestamp::now())
    }

    /// For Damda's own crates; not part of the stable API.
    #[doc(hidden)]
    pub fn known(id: MessageId, role: Role, parts: Vec<Part>, created_at: Timestamp) -> Self {
        Self {
            id,
            seq: 0,
            role,
            name: None,
            parts,
            status: Status::Active,
            is_interrupted: false,
            usage: None,
            model: None,
            created_at,
        }
    }

    /// Its text parts, joined by line breaks.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// About how many tokens it takes in a prompt, attachments and tool calls included.
    pub fn estimated_tokens(&self) -> u32 {
        const FRAME: u32 = 4;
        const UNKNOWN_ATTACHMENT: u32 = 1600;
        let each = self.parts.iter().map(|part| match part {
            Part::Text { text } => estimate(text),
            Part::Media(media) if media.tokens == 0 => UNKNOWN_ATTACHMENT,
            Part::Media(media) => media.tokens,
            Part::Refused { name, reason } => estimate(name) + estimate(reason) + 4 * FRAME,
            Part::ToolCall { name, arguments, .. } => {
                estimate(name) + estimate(arguments) + 2 * FRAME
            }
            Part::ToolResult { text, .. } => estimate(text) + 2 * FRAME,
            Part::Reasoning { .. } | Part::Opaque { .. } => 0,
        });
        each.fold(FRAME, u32::saturating_add)
    }

    /// Its attachments.
    pub fn media(&self) -> impl Iterator<Item = &MediaRef> {
        self.parts.iter().filter_map(|part| match part {
            Part::Media(media) => Some(media),
            _ => None,
        })
    }
}
