//! How much of a prompt the past may take.

use crate::settings::Settings;
use crate::window::Room;

/// The room that a model has. Make one from a number of tokens with `into()`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Budget {
    /// Tokens for the past and the new message together.
    pub tokens: u32,
    /// The model's real tokens for each estimated one; every limit is divided by it.
    pub token_ratio: f64,
}

impl From<u32> for Budget {
    fn from(tokens: u32) -> Self {
        Self { tokens, token_ratio: 1.0 }
    }
}

impl Budget {
    pub(crate) fn estimated(self, real: u32) -> u32 {
        (f64::from(real) / self.token_ratio) as u32
    }

    /// What recent messages may take before a fold, leaving the summary and recall their shares.
    pub(crate) fn recent_room(self, settings: &Settings) -> Room {
        let reserved =
            settings.summary_tokens.saturating_add(settings.recall_tokens).min(self.tokens / 2);
        let tokens = settings.max_recent_tokens.min((self.tokens - reserved) / 4 * 3);
        Room { messages: settings.max_recent_messages as usize, tokens: self.estimated(tokens) }
    }
}
