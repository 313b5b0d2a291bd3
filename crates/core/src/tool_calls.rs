//! Keeps tool calls and their results together.

use crate::quote::quoted;
use crate::{Message, Part, Role};

/// Whether it answers tool calls.
pub fn holds_results(message: &Message) -> bool {
    message.parts.iter().any(|part| matches!(part, Part::ToolResult { .. }))
}

/// Providers refuse a call without its result, and a result without its call. An unanswered call
/// gets an error result, and a stray result becomes text.
pub fn pair_tool_calls(messages: &[Message]) -> Vec<Message> {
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
                    None => *part = Part::text(quoted("tool_result", None, text)),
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
