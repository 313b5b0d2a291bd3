//! A prompt as an `/api/chat` body.

use damda_core::{Content, ToolChoice};
use serde_json::{Value, json};

use crate::openai_compatible::tools;
use crate::prompt::tool_names;
use crate::wire::{Call, base64, object, role, without_blanks};

pub(super) fn write(call: &Call<'_>) -> (String, Value) {
    let (request, names) = (call.request, tool_names(call.request));
    let mut messages = Vec::from_iter(
        (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system})),
    );
    for message in &request.messages {
        let (mut texts, mut files, mut calls, mut thinking) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for content in &message.content {
            match content {
                Content::Text(text) | Content::Aside(text) => texts.push(text.as_str()),
                // Sound goes among the images too, and is known by its first bytes.
                Content::Image { data, .. } | Content::File { data, .. } => {
                    files.push(base64(data))
                }
                Content::ToolCall { id, name, arguments } => calls.push(
                    json!({"id": id, "function": {"name": name, "arguments": object(arguments)}}),
                ),
                Content::ToolResult { call_id, text, .. } => {
                    messages.push(json!({
                        "role": "tool",
                        "content": text,
                        "tool_call_id": call_id,
                        "tool_name": names.get(call_id.as_str()),
                    }));
                }
                Content::Opaque { data, .. } => thinking = data.get("thinking"),
            }
        }
        if !(texts.is_empty() && files.is_empty() && calls.is_empty()) {
            let mut wire = without_blanks(json!({
                "role": role(message.speaker),
                "images": files,
                "tool_calls": calls,
                "thinking": thinking,
            }));
            wire["content"] = texts.join("\n\n").into();
            messages.push(wire);
        }
    }
    let body = json!({
        "model": call.model,
        "messages": messages,
        "stream": true,
        // Otherwise a prompt that is too long loses its oldest messages without a word.
        "truncate": false,
        "shift": false,
        "options": without_blanks(json!({
            "num_ctx": call.abilities.context_tokens,
            "num_predict": request.max_output_tokens,
        })),
        "tools": (request.tool_choice() != Some(&ToolChoice::None)).then(|| tools(request)),
        "format": request.schema,
    });
    ("api/chat".into(), without_blanks(body))
}
