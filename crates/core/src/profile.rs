//! What a model takes and costs.

use crate::{Accepts, Prices};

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
