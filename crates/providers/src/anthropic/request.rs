//! A prompt as a Messages body.

use damda_core::{Content, ToolChoice};
use serde_json::{Value, json};

use crate::wire::{Call, base64, object, role, without_blanks};

pub(super) fn write(call: &Call<'_>) -> (String, Value) {
    let request = call.request;
    let mark = |blocks: &mut Vec<Value>, wanted: bool| {
        // A thinking block cannot carry the mark.
        let markable = blocks
            .iter_mut()
            .rfind(|block| !block["type"].as_str().is_some_and(|kind| kind.ends_with("thinking")));
        if let Some(block) = markable.filter(|_| wanted) {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    };
    let mut system = Vec::from_iter(
        (!request.system.trim().is_empty())
            .then(|| json!({"type": "text", "text": request.system})),
    );
    mark(&mut system, call.marks_cache());
    let messages = request.messages.iter().enumerate().map(|(at, message)| {
        let mut blocks = message.content.iter().map(block).collect();
        mark(&mut blocks, call.caches_at(at));
        json!({"role": role(message.speaker), "content": blocks})
    });
    let tools = request.tools.iter().map(|tool| {
        without_blanks(json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.parameters,
        }))
    });
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!({"type": "none"}),
        ToolChoice::Any => json!({"type": "any"}),
        ToolChoice::Named(name) => json!({"type": "tool", "name": name}),
    });
    let body = json!({
        "model": call.model,
        "max_tokens": call.max_tokens(),
        "stream": true,
        "system": system,
        "messages": messages.collect::<Vec<_>>(),
        "tools": tools.collect::<Vec<_>>(),
        "tool_choice": choice,
        "output_config": request.schema.as_ref().map(|schema| json!({
            "format": {"type": "json_schema", "schema": schema},
        })),
    });
    ("v1/messages".into(), without_blanks(body))
}

fn block(content: &Content) -> Value {
    let source = |mime: &str, data: &[u8]| {
        json!({
            "type": "base64",
            "media_type": mime,
            "data": base64(data),
        })
    };
    match content {
        Content::Text(text) | Content::Aside(text) => json!({"type": "text", "text": text}),
        Content::Image { mime, data } => json!({"type": "image", "source": source(mime, data)}),
        Content::File { mime, data, .. } => {
            json!({"type": "document", "source": source(mime, data)})
        }
        Content::ToolCall { id, name, arguments } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": object(arguments)})
        }
        Content::ToolResult { call_id, text, is_error } => {
            json!({
                "type": "tool_result",
                "tool_use_id": call_id,
                "content": text,
                "is_error": is_error,
            })
        }
        Content::Opaque { data, .. } => data.clone(),
    }
}
