//! What a model takes and costs.

use serde::{Deserialize, Serialize};

use crate::{Accepts, Usage};

/// What a model takes and costs.
#[derive(Debug, Clone)]
pub struct ModelProfile {
    /// `provider/model`.
    pub name: String,
    /// The window, which prompt and reply share.
    pub context_tokens: u32,
    /// Whether nobody has said what the window is, so that only the provider can refuse a prompt.
    pub is_window_guessed: bool,
    /// What one picture costs at most, once fitted.
    pub image_tokens: u32,
    /// The files that it takes.
    pub accepts: Accepts,
    /// Its prices, where known.
    pub prices: Option<Prices>,
    /// Whether it may spend part of a limit on its reply on hidden reasoning.
    pub may_reason: bool,
}

impl ModelProfile {
    /// The part of the window that a prompt may fill, leaving room for the reply.
    pub fn prompt_tokens(&self) -> u32 {
        self.context_tokens - (self.context_tokens / 4).min(8192)
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    /// Prompt tokens.
    pub input: f64,
    /// Reply tokens.
    pub output: f64,
    /// Prompt tokens read from the provider's cache; as `input` if not given.
    pub cached_input: Option<f64>,
    /// Prompt tokens written to that cache; likewise.
    pub cache_write: Option<f64>,
    /// Higher prices, for the whole of a call whose prompt is long.
    pub long_prompt: Option<LongPromptPrices>,
}

/// As [`Prices`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongPromptPrices {
    /// They hold for a prompt of more tokens than this.
    pub above_tokens: u32,
    /// Prompt tokens.
    pub input: f64,
    /// Reply tokens.
    pub output: f64,
    /// Prompt tokens read from the cache.
    pub cached_input: Option<f64>,
    /// Prompt tokens written to it.
    pub cache_write: Option<f64>,
}

impl Prices {
    /// The prices for a prompt of this size.
    #[must_use]
    pub fn for_prompt(self, tokens: u32) -> Self {
        match self.long_prompt.filter(|long| tokens > long.above_tokens) {
            Some(LongPromptPrices { input, output, cached_input, cache_write, .. }) => {
                Self { input, output, cached_input, cache_write, long_prompt: None }
            }
            None => Self { long_prompt: None, ..self },
        }
    }

    /// What one call cost, in US dollars.
    pub fn cost(&self, usage: Usage) -> f64 {
        self.for_prompt(usage.prompt_tokens).flat_cost(usage)
    }

    fn flat_cost(&self, usage: Usage) -> f64 {
        let cached = usage.cached_tokens.min(usage.prompt_tokens);
        let written = usage.cache_write_tokens.min(usage.prompt_tokens - cached);
        (f64::from(usage.prompt_tokens - cached - written) * self.input
            + f64::from(written) * self.cache_write.unwrap_or(self.input)
            + f64::from(cached) * self.cached_input.unwrap_or(self.input)
            + f64::from(usage.completion_tokens) * self.output)
            / 1e6
    }
}
