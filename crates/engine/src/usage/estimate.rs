//! The size of a message before a provider has counted it.

use damda_core::{Content, ModelProfile, tokens};

/// What a chat template adds around each message.
const TOKENS_PER_MESSAGE: u32 = 4;

pub(crate) fn estimate_tokens(contents: &[Content], profile: &ModelProfile) -> u32 {
    let each = contents.iter().map(|content| match content {
        Content::Text(text) | Content::Aside(text) | Content::ToolResult { text, .. } => {
            tokens::estimate(text)
        }
        Content::ToolCall { name, arguments, .. } => {
            tokens::estimate(name) + tokens::estimate(arguments) + 8
        }
        Content::Image { .. } => profile.image_tokens,
        Content::File { tokens, .. } => *tokens,
        Content::Reasoning(_) | Content::Opaque { .. } => 0,
    });
    each.fold(TOKENS_PER_MESSAGE, u32::saturating_add)
}
