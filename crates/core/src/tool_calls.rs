//! Keeps tool calls and their results together.

use std::collections::BTreeSet;

use crate::quote::quoted;
use crate::{Message, Part, Role};

/// Whether it answers tool calls.
pub fn holds_results(message: &Message) -> bool {
    message.parts.iter().any(|part| matches!(part, Part::ToolResult { .. }))
}

/// Providers refuse a call without its result, and a result without its call. An unanswered call
/// gets an error result, and a stray result becomes text.
pub fn pair_tool_calls(messages: &[Message]) -> Vec<Message> {
    // Each open call's id, with its place among the calls.
    let mut paired = Vec::new();
    let mut open = BTreeSet::<(String, usize)>::new();
    let close = |open: &mut BTreeSet<(String, usize)>| {
        let mut calls = Vec::from_iter(std::mem::take(open));
        calls.sort_by_key(|(_, place)| *place);
        let unanswered = |(call_id, _)| Part::ToolResult {
            call_id,
            text: "The tool gave no result.".into(),
            is_error: true,
        };
        (!calls.is_empty())
            .then(|| Message::new(Role::Tool, calls.into_iter().map(unanswered).collect()))
    };
    let mut places = 0..;
    for mut message in messages.iter().cloned() {
        for part in &mut message.parts {
            if let Part::ToolResult { call_id, text, .. } = part {
                let calls = (call_id.clone(), 0)..(call_id.clone(), usize::MAX);
                match open.range(calls).next().cloned() {
                    Some(call) => drop(open.remove(&call)),
                    None => *part = Part::text(quoted("tool_result", None, text)),
                }
            }
        }
        if !holds_results(&message) {
            paired.extend(close(&mut open));
        }
        let ids = message.parts.iter().filter_map(|part| match part {
            Part::ToolCall { id, .. } => Some(id.clone()),
            _ => None,
        });
        open.extend(ids.zip(&mut places));
        paired.push(message);
    }
    paired.extend(close(&mut open));
    paired
}
