//! Encodes a Messages request.

use damda_core::{ChatRequest, Content, PromptMessage, ToolChoice};
use serde_json::{Value, json};

use super::version;
use crate::http::Request;
use crate::protocols::shared::ChatCall;
use crate::protocols::shared::encoding::{arguments_object, base64, role, without_empty_fields};
use crate::protocols::shared::parameters::{ParameterPaths, restrict_for_claude, top_level};

const SAMPLING: [&str; 3] = ["temperature", "top_p", "top_k"];

pub(super) fn parameters(model: &str, request: &ChatRequest) -> ParameterPaths {
    let mut paths = vec![("stop", "stop_sequences")];
    paths.extend(top_level(&SAMPLING));
    restrict_for_claude(&mut paths, model, request);
    paths
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    let request = call.request;
    let system = (!request.system.trim().is_empty()).then(|| {
        let mut block = json!({"type": "text", "text": request.system});
        if call.uses_cache_marks() {
            mark_for_cache(&mut block);
        }
        [block]
    });
    let messages = request.messages.iter().enumerate();
    let messages =
        messages.map(|(index, message)| encode_message(message, call.ends_cached_prefix(index)));
    let tools = request.tools.iter().map(|tool| {
        without_empty_fields(json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.parameters,
        }))
    });
    let tool_choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!({"type": "none"}),
        ToolChoice::Any => json!({"type": "any"}),
        ToolChoice::Named(name) => json!({"type": "tool", "name": name}),
    });
    let body = call.finish_body(json!({
        "model": call.model,
        "max_tokens": call.max_tokens(),
        "stream": true,
        "system": system,
        "messages": messages.collect::<Vec<_>>(),
        "tools": tools.collect::<Vec<_>>(),
        "tool_choice": tool_choice,
        "output_config": request.schema.as_ref().map(|schema| json!({
            "format": {"type": "json_schema", "schema": schema},
        })),
    }));
    let has_sampling = SAMPLING.iter().any(|name| body.get(name).is_some());
    let version = if has_sampling { version::WITH_SAMPLING } else { version::CURRENT };
    Request::post_json("v1/messages", &body).with_header(version::HEADER, version)
}

fn encode_message(message: &PromptMessage, ends_cached_prefix: bool) -> Value {
    let mut blocks: Vec<Value> = message.content.iter().map(encode_block).collect();
    // A thinking block cannot carry the cache mark.
    let last =
        message.content.iter().rposition(|content| !matches!(content, Content::Opaque { .. }));
    if let Some(last) = last.filter(|_| ends_cached_prefix) {
        mark_for_cache(&mut blocks[last]);
    }
    json!({"role": role(message.speaker), "content": blocks})
}

fn mark_for_cache(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

fn encode_block(content: &Content) -> Value {
    match content {
        Content::Text(text) | Content::Aside(text) => json!({"type": "text", "text": text}),
        Content::Image { mime, data } => json!({"type": "image", "source": source(mime, data)}),
        Content::File { mime, data, .. } => {
            json!({"type": "document", "source": source(mime, data)})
        }
        Content::ToolCall { id, name, arguments } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments_object(arguments)})
        }
        Content::ToolResult { call_id, text, is_error } => json!({
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": text,
            "is_error": is_error,
        }),
        Content::Opaque { data, .. } => data.clone(),
    }
}

fn source(mime: &str, data: &[u8]) -> Value {
    json!({"type": "base64", "media_type": mime, "data": base64(data)})
}
