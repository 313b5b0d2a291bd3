//! Where a history may be cut. Pure.

use damda_core::tool_calls::holds_results;
use damda_core::{Message, Role};

/// A limit on recent messages.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) messages: usize,
    pub(crate) tokens: u32,
}

pub(crate) fn tokens_of(messages: &[Message]) -> u32 {
    messages.iter().map(Message::estimated_tokens).fold(0, u32::saturating_add)
}

/// Where the newest whole turns that fit `room` begin. The newest turn is in whatever its size.
///
/// A turn begins with a person's message, so a tool call is never parted from its results.
pub(crate) fn start_within(messages: &[Message], room: Room) -> usize {
    let mut start = messages.len();
    let mut tokens = 0u32;
    for turn in messages.chunk_by(|_, next| next.role != Role::User || holds_results(next)).rev() {
        tokens = tokens.saturating_add(tokens_of(turn));
        let fits = messages.len() - start + turn.len() <= room.messages && tokens <= room.tokens;
        if !fits && start < messages.len() {
            break;
        }
        start -= turn.len();
    }
    start
}
