//! Small conversions that several protocols need when they encode a request.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use damda_core::{ChatRequest, Content, Speaker};
use serde_json::{Value, json};

pub(crate) fn role(speaker: Speaker) -> &'static str {
    if speaker == Speaker::User { "user" } else { "assistant" }
}

pub(crate) fn base64(data: &[u8]) -> String {
    BASE64_STANDARD.encode(data)
}

pub(crate) fn data_url(mime: &str, data: &[u8]) -> String {
    format!("data:{mime};base64,{}", base64(data))
}

/// Converts a tool call's arguments for the protocols that take only an object.
pub(crate) fn arguments_object(arguments: &str) -> Value {
    match serde_json::from_str(arguments) {
        Ok(Value::Object(fields)) => fields.into(),
        _ if arguments.trim().is_empty() => json!({}),
        _ => json!({"arguments": arguments}),
    }
}

/// Maps each call's id to its tool's name, for the protocols whose results repeat the name.
pub(crate) fn tool_names(request: &ChatRequest) -> HashMap<&str, &str> {
    let calls = request.contents().filter_map(|content| match content {
        Content::ToolCall { id, name, .. } => Some((id.as_str(), name.as_str())),
        _ => None,
    });
    calls.collect()
}

/// Removes the top-level fields that are null or empty, which providers tend to refuse.
pub(crate) fn without_empty_fields(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| {
            !value.is_null() && *value != json!([]) && *value != json!({}) && value != ""
        });
    }
    body
}
