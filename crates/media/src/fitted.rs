//! What fitting gives back.

use serde::{Deserialize, Serialize};

use crate::{Format, Source};

/// A file in the form that its receiver takes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fitted {
    /// What the original is.
    pub detected: Format,
    /// What to send, in order.
    pub parts: Vec<FittedPart>,
    /// What was changed or left out.
    pub notes: Vec<Note>,
    /// The estimated tokens of sound, video or a PDF that a model is given as a file; otherwise 0.
    #[serde(default)]
    pub file_tokens: u32,
    /// Whether an outline stands in for a long text. Not part of the stable API.
    #[doc(hidden)]
    #[serde(default)]
    pub is_outline: bool,
    /// Whether it came from the cache, with nothing decoded.
    #[serde(skip)]
    pub cached: bool,
    /// Whether a model was missing or failed, so that fitting it again may give more.
    #[serde(skip)]
    pub is_partial: bool,
}

/// All of a file's text, independent of any receiver.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FileText {
    /// Its pages, in order. A recording, or a document without pages, has one.
    pub pages: Vec<damda_core::PageText>,
    /// What was changed or left out.
    pub notes: Vec<Note>,
}

/// One thing to send.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FittedPart {
    /// Text that replaces the file, or labels the next part.
    #[non_exhaustive]
    Text {
        /// Where the words come from.
        role: TextRole,
        /// The words.
        text: String,
    },
    /// A picture, sound, video or document.
    #[non_exhaustive]
    File {
        /// Which of the receiver's limits it meets. Sound may go as a document, for example.
        kind: damda_core::Kind,
        /// What the bytes are.
        format: Format,
        /// The bytes.
        source: Source,
    },
}

/// Where a text part comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TextRole {
    /// Speech, written down.
    Transcript,
    /// A vision model's account of a picture.
    Description,
    /// A document's own text.
    Document,
    /// A timestamp, page number or remark added in fitting.
    Label,
    /// Text that OCR read in a picture or a scanned page.
    Ocr,
}

/// One change made in fitting.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The change, in words.
    pub text: String,
    /// Whether content is missing, so that the person should be told.
    pub is_loss: bool,
    /// Whether that is because the file itself is cut off or damaged.
    #[serde(default)]
    pub is_damage: bool,
}

impl Fitted {
    pub(crate) fn new(detected: Format, parts: Vec<FittedPart>, notes: Vec<Note>) -> Self {
        Self {
            detected,
            parts,
            notes,
            file_tokens: 0,
            is_outline: false,
            cached: false,
            is_partial: false,
        }
    }
}

impl FittedPart {
    pub(crate) fn text(role: TextRole, text: impl Into<String>) -> Self {
        Self::Text { role, text: text.into() }
    }

    pub(crate) fn file(format: Format, source: impl Into<Source>) -> Self {
        Self::File { kind: format.kind(), format, source: source.into() }
    }
}

impl Note {
    pub(crate) fn change(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_loss: false, is_damage: false }
    }

    pub(crate) fn loss(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_loss: true, is_damage: false }
    }

    pub(crate) fn damage(text: impl Into<String>) -> Self {
        Self { is_damage: true, ..Self::loss(text) }
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
