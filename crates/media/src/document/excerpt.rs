//! Collects a document's text up to a limit on tokens.

use damda_core::tokens;
use serde::{Deserialize, Serialize};

/// Text that stops growing at a number of tokens, so that reading can stop too.
#[derive(Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub(crate) text: String,
    /// Whether text was left out.
    pub(crate) cut: bool,
    tokens_left: u32,
}

impl Excerpt {
    pub(crate) fn new(max_tokens: u32) -> Self {
        Self { text: String::new(), cut: false, tokens_left: max_tokens }
    }

    pub(crate) fn push(&mut self, text: &str) {
        if !self.cut {
            let kept = tokens::prefix(text, self.tokens_left);
            self.tokens_left -= tokens::estimate(kept);
            self.text.push_str(kept);
            self.cut = !text[kept.len()..].trim().is_empty();
        }
    }
}
