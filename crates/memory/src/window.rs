//! Where a history may be cut. Pure.

use damda_core::{Message, Part, Role};

/// A limit on recent messages.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) messages: usize,
    pub(crate) tokens: u32,
}

pub(crate) fn tokens_of(messages: &[Message]) -> u32 {
    messages.iter().map(Message::estimated_tokens).fold(0, u32::saturating_add)
}

pub(crate) fn holds_results(message: &Message) -> bool {
    message.parts.iter().any(|part| matches!(part, Part::ToolResult { .. }))
}

/// Where the newest whole turns that fit `room` begin. The newest turn is in whatever its size.
///
/// A turn begins with a person's message, so a tool call is never parted from its results.
pub(crate) fn start_within(messages: &[Message], room: Room) -> usize {
    let (mut start, mut tokens) = (messages.len(), 0u32);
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

/// Providers refuse a call without its result, and a result without its call. An unanswered call
/// gets an error result, and a stray result becomes text.
pub(crate) fn pair_tool_calls(messages: &[Message]) -> Vec<Message> {
    let (mut paired, mut open) = (Vec::new(), Vec::<String>::new());
    let close = |open: &mut Vec<String>| {
        let unanswered = |call_id| Part::ToolResult {
            call_id,
            text: "The tool gave no result.".into(),
            is_error: true,
        };
        (!open.is_empty())
            .then(|| Message::new(Role::Tool, open.drain(..).map(unanswered).collect()))
    };
    for mut message in messages.iter().cloned() {
        for part in &mut message.parts {
            if let Part::ToolResult { call_id, text, .. } = part {
                match open.iter().position(|id| id == call_id) {
                    Some(at) => drop(open.remove(at)),
                    None => {
                        *part = Part::text(damda_core::quote::quoted("tool_result", None, text))
                    }
                }
            }
        }
        if !holds_results(&message) {
            paired.extend(close(&mut open));
        }
        open.extend(message.parts.iter().filter_map(|part| match part {
            Part::ToolCall { id, .. } => Some(id.clone()),
            _ => None,
        }));
        paired.push(message);
    }
    paired.extend(close(&mut open));
    paired
}
