//! What a turn did with its input, and what it took.

use std::collections::BTreeMap;
use std::time::Instant;

use damda_core::Citation;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::trail::Trail;

const TRAIL_KEY: &str = "trail";

/// Everything that was refused, cut, converted or left out in one turn.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Report {
    /// The new message's attachments, in order.
    pub attachments: Vec<AttachmentReport>,
    /// Where each value of a schema is printed, or each fact that was looked up for the answer.
    pub evidence: Vec<damda_extract::Evidence>,
    /// The sources that the model gave: each has `url`, `title`, `start_index` and `end_index`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub citations: Vec<Citation>,
    /// Earlier messages that recall put in the prompt.
    pub recalled: Vec<Recalled>,
    /// The ids of the profile's facts in the prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
    /// How many messages the summary stood in for.
    pub summarized: u64,
    /// The prompt's parts, as estimated.
    pub tokens: Tokens,
    /// What the answer cost, if the model's prices are known.
    pub cost_usd: Option<f64>,
    /// How long each stage took.
    pub timings_ms: BTreeMap<String, u64>,
    /// What else the person should know, such as history that did not fit.
    pub notes: Vec<String>,
    /// Why the answer ended before the model was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<CutShort>,
    /// Why the turn failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What inspecting the turn needs; it is stored, and never shown.
    #[serde(skip)]
    pub trail: Trail,
}

/// What ended an answer early.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CutShort {
    /// The token limit.
    Length,
    /// The provider's content filter.
    ContentFilter,
}

/// What became of one attachment.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct AttachmentReport {
    /// The file's name.
    pub name: String,
    /// Its media type, if it got as far as detection.
    pub detected: Option<String>,
    /// What was done to it.
    pub actions: Vec<String>,
    /// Why the model did not get it.
    pub error: Option<String>,
}

/// A recalled message, by id: a report never holds its text, which may later be deleted.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Recalled {
    /// The conversation's name or id.
    pub conversation: String,
    /// The message's id.
    pub id: String,
    /// How well it matched.
    pub score: f32,
}

/// Estimated tokens by part of the prompt.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Tokens {
    /// System text, with the profile.
    pub system: u32,
    /// The summary.
    pub summary: u32,
    /// Recent messages.
    pub recent: u32,
    /// Recalled excerpts.
    pub recall: u32,
    /// The new message.
    pub new: u32,
    /// Against resending the whole conversation.
    pub saved: u64,
}

impl Tokens {
    /// The whole prompt.
    pub fn total(&self) -> u32 {
        self.system + self.summary + self.recent + self.recall + self.new
    }
}

impl Report {
    /// The form in which a turn's row holds it.
    pub(crate) fn to_stored(&self) -> Value {
        let mut stored = serde_json::json!(self);
        stored[TRAIL_KEY] = serde_json::json!(self.trail);
        stored
    }

    /// A turn that was stored without a trail gets an empty one.
    pub(crate) fn from_stored(stored: &Value) -> serde_json::Result<Self> {
        let trail = Trail::deserialize(&stored[TRAIL_KEY]).unwrap_or_default();
        Ok(Self { trail, ..Self::deserialize(stored)? })
    }

    /// Notes something of a file that the model did not get.
    pub(crate) fn note_loss(&mut self, name: &str, loss: String) {
        self.notes.push(format!("{name}: {loss}"));
        self.trail.losses.push((name.to_owned(), loss));
    }

    pub(crate) fn time(&mut self, stage: &str, since: Instant) {
        self.timings_ms.insert(stage.to_owned(), since.elapsed().as_millis() as u64);
    }
}
