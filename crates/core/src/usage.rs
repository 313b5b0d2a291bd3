//! The tokens that a call took, and what they cost.

use serde::{Deserialize, Serialize};

/// The tokens that one call to a model took.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, the cached ones included.
    pub prompt_tokens: u32,
    /// Tokens written.
    pub completion_tokens: u32,
    /// Both together.
    pub total_tokens: u32,
    /// The part of the prompt that the provider read from its cache.
    pub cached_tokens: u32,
    /// The part that it wrote to its cache. This is kept with the record of the call, not the
    /// message.
    #[serde(skip)]
    pub cache_write_tokens: u32,
    /// The cost in billionths of a dollar, where the usual prices would not give it. This is kept
    /// with the record of the call too.
    #[serde(skip)]
    #[doc(hidden)]
    pub cost_nanos: Option<u64>,
}

impl Usage {
    /// Counts a call.
    pub fn new(prompt_tokens: u32, completion_tokens: u32, cached_tokens: u32) -> Self {
        let total_tokens = prompt_tokens.saturating_add(completion_tokens);
        Self {
            prompt_tokens,
            completion_tokens,
            total_tokens,
            cached_tokens,
            cache_write_tokens: 0,
            cost_nanos: None,
        }
    }

    /// The same, with this many of the prompt's tokens written to the provider's cache.
    #[must_use]
    pub fn with_cache_writes(self, cache_write_tokens: u32) -> Self {
        Self { cache_write_tokens, ..self }
    }

    /// For Damda's own crates, as is [`cost_usd`](Self::cost_usd).
    #[doc(hidden)]
    #[must_use]
    pub fn with_cost_usd(self, cost: Option<f64>) -> Self {
        let cost = cost.filter(|cost| (0.0..1e6).contains(cost));
        Self { cost_nanos: cost.map(|cost| (cost * 1e9).round() as u64), ..self }
    }

    /// What the call cost: as it was recorded, or else at these prices.
    #[doc(hidden)]
    pub fn cost_usd(self, prices: Option<Prices>) -> Option<f64> {
        let recorded = self.cost_nanos.map(|nanos| nanos as f64 / 1e9);
        recorded.or(prices.map(|prices| prices.cost(self)))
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
