//! Makes any history valid for a hosted model, whichever models wrote it.

use std::collections::{HashMap, HashSet};

use damda_core::quote::quoted;
use damda_core::{ChatRequest, Content, ContentHash, Speaker};

use crate::schema::{self, Subset};

/// The shortest limit on a tool call's id among the providers.
const MAX_ID_CHARS: usize = 40;
const ASK_FOR_JSON: &str =
    "Answer with one JSON value, and nothing else, that satisfies this JSON Schema:";

/// `model` is `provider/model`, as blocks are tagged.
pub(crate) fn prepare(mut request: ChatRequest, model: &str, subset: Subset) -> ChatRequest {
    // A signed block is bound to everything before it, and that changes from one turn to the next.
    let loop_start = request
        .messages
        .iter()
        .rposition(|message| message.speaker == Speaker::User && !message.holds_results())
        .unwrap_or(0);
    let (has_tools, mut ids) = (!request.tools.is_empty(), CallIds::default());
    for (at, message) in request.messages.iter_mut().enumerate() {
        let content = std::mem::take(&mut message.content).into_iter().filter_map(|content| {
            Some(match content {
                Content::Text(text) | Content::Aside(text) => {
                    Content::Text(Some(text).filter(|text| !text.trim().is_empty())?)
                }
                Content::Opaque { model: maker, .. }
                    if maker != model || at < loop_start || !has_tools =>
                {
                    return None;
                }
                // Some providers refuse tool blocks in a request that declares no tools.
                Content::ToolCall { name, arguments, .. } if !has_tools => {
                    Content::Text(quoted("tool_call", Some(&name), &arguments))
                }
                Content::ToolResult { text, .. } if !has_tools => {
                    Content::Text(quoted("tool_result", None, &text))
                }
                Content::ToolCall { id, name, arguments } => {
                    Content::ToolCall { id: ids.for_call(id), name, arguments }
                }
                Content::ToolResult { call_id, text, is_error } => Content::ToolResult {
                    call_id: ids.latest.get(&call_id).cloned().unwrap_or(call_id),
                    text: if text.trim().is_empty() { "[no output]".into() } else { text },
                    is_error,
                },
                other => other,
            })
        });
        message.content = content.collect();
        message.content.sort_by_key(|content| !matches!(content, Content::ToolResult { .. }));
        if message.content.iter().all(|content| matches!(content, Content::Opaque { .. })) {
            message.content = vec![Content::Text("[empty]".into())];
        }
    }
    if let (Some(whole), Some(asking)) =
        (request.schema.take(), request.messages.get_mut(loop_start))
    {
        // The native mode holds only part of a schema, and some servers never show it to the model.
        asking.content.push(Content::Text(format!("{ASK_FOR_JSON}\n{whole}")));
        request.schema = schema::lower(&whole, subset).filter(|_| !request.schema_in_words_only);
    }
    request
}

/// Gives every call an id that is unique and that all providers take.
#[derive(Default)]
struct CallIds {
    used: HashSet<String>,
    latest: HashMap<String, String>,
}

impl CallIds {
    fn for_call(&mut self, id: String) -> String {
        let is_plain = (1..=MAX_ID_CHARS).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let portable = match is_plain && !self.used.contains(&id) {
            true => id.clone(),
            false => format!(
                "call_{:.24}",
                ContentHash::of(format!("{} {id}", self.used.len())).to_string()
            ),
        };
        self.used.insert(portable.clone());
        self.latest.insert(id, portable.clone());
        portable
    }
}

/// Each tool's name by the id of its call, for protocols whose results repeat it.
pub(crate) fn tool_names(request: &ChatRequest) -> HashMap<&str, &str> {
    let calls = request.contents().filter_map(|content| match content {
        Content::ToolCall { id, name, .. } => Some((id.as_str(), name.as_str())),
        _ => None,
    });
    calls.collect()
}
