//! The typed pieces that a stored message is made of.

use serde::{Deserialize, Serialize};

use crate::ContentHash;

/// One piece of a message. History holds these, never a provider's wire format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Words.
    Text {
        /// The words.
        text: String,
    },
    /// An attachment, by reference to its original.
    Media(MediaRef),
    /// An attachment that was not taken, kept so that the model knows that one was meant.
    Refused {
        /// The file's name.
        name: String,
        /// Why it was not taken.
        reason: String,
    },
    /// The model's request to run a tool.
    ToolCall {
        /// Pairs the call with its result.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments, as JSON text.
        arguments: String,
    },
    /// What a tool gave back.
    ToolResult {
        /// The id of the call.
        call_id: String,
        /// The tool's output.
        text: String,
        /// Whether the tool failed.
        #[serde(default)]
        is_error: bool,
    },
    /// A model's reasoning, as a person can read it. It is neither searched nor summarized.
    Reasoning {
        /// The words.
        text: String,
    },
    /// A block that only the provider that made it can read.
    Opaque {
        /// Who made it, as `provider/model`.
        provider: String,
        /// The block as it came.
        data: serde_json::Value,
    },
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

/// Points to a stored original.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MediaRef {
    /// The name that the sender gave the file.
    pub name: String,
    /// The type that was detected.
    pub mime: String,
    /// The hash of the original's bytes.
    pub hash: ContentHash,
    /// The original's size.
    pub bytes: u64,
    /// What it took in the prompt when it was sent; 0 if that is not known.
    #[serde(default)]
    pub tokens: u32,
}

impl MediaRef {
    /// Describes a stored original.
    pub fn new(
        name: impl Into<String>,
        mime: impl Into<String>,
        hash: ContentHash,
        bytes: u64,
    ) -> Self {
        Self { name: name.into(), mime: mime.into(), hash, bytes, tokens: 0 }
    }

    /// Whether the original is a picture.
    pub fn is_image(&self) -> bool {
        self.mime.starts_with("image/")
    }
}
