//! The facts that the configuration, a provider or the built-in table can give about a model.

use damda_core::Prices;
use serde::{Deserialize, Serialize};

/// A kind of input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    /// Text.
    Text,
    /// Pictures.
    Image,
    /// Sound.
    Audio,
    /// Video.
    Video,
    /// PDF files.
    #[serde(alias = "file")]
    Pdf,
}

/// What one source says about a model. A field that is `None` is taken from the next source.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Abilities {
    /// The size of the context window.
    pub context_tokens: Option<u32>,
    /// The largest window, on a server that lets each request choose one.
    pub largest_context_tokens: Option<u32>,
    /// The length of the longest reply.
    pub max_output_tokens: Option<u32>,
    /// The kinds of input that the model accepts.
    pub input: Option<Vec<Modality>>,
    /// How many tokens one picture costs.
    pub image_tokens: Option<u32>,
    /// The prices of its tokens.
    pub prices: Option<Prices>,
    /// Whether a request may mark the prefix that the provider should cache.
    pub cache_marks: Option<bool>,
}

impl Abilities {
    /// Fills the fields that are `None` from `next`.
    pub(super) fn or(self, next: &Self) -> Self {
        Self {
            context_tokens: self.context_tokens.or(next.context_tokens),
            largest_context_tokens: self.largest_context_tokens.or(next.largest_context_tokens),
            max_output_tokens: self.max_output_tokens.or(next.max_output_tokens),
            input: self.input.or_else(|| next.input.clone()),
            image_tokens: self.image_tokens.or(next.image_tokens),
            prices: self.prices.or(next.prices),
            cache_marks: self.cache_marks.or(next.cache_marks),
        }
    }
}
