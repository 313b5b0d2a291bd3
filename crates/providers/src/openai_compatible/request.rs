//! A prompt as a Chat Completions body.

use base64::prelude::{BASE64_STANDARD, Engine};
use damda_core::{ChatRequest, Content, PromptMessage, Speaker};
use serde_json::{Value, json};

pub(super) fn body(model: &str, request: &ChatRequest) -> Value {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in &request.messages {
        push_message(&mut messages, message);
    }
    let mut body = json!({"model": model, "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
    if let Some(tokens) = request.max_output_tokens {
        // Compatible servers all know the older of the two names.
        body["max_tokens"] = tokens.into();
    }
    body
}

fn push_message(messages: &mut Vec<Value>, message: &PromptMessage) {
    let (mut parts, mut calls) = (Vec::new(), Vec::new());
    for content in &message.content {
        match content {
            Content::Text(text) | Content::Aside(text) => {
                parts.push(json!({"type": "text", "text": text}))
            }
            Content::Image { mime, data } => {
                let url = format!("data:{mime};base64,{}", BASE64_STANDARD.encode(data));
                parts.push(
                    json!({"type": "image_url", "image_url": {"url": url, "detail": "high"}}),
                );
            }
            Content::ToolCall { id, name, arguments } => {
                calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
            }
            Content::ToolResult { call_id, text } => {
                messages.push(json!({"role": "tool", "tool_call_id": call_id, "content": text}))
            }
        }
    }
    if parts.is_empty() && calls.is_empty() {
        return;
    }
    // Text-only servers often refuse a list of parts.
    let only_text: Option<Vec<&str>> = parts.iter().map(|part| part["text"].as_str()).collect();
    let content =
        only_text.map(|texts| texts.join("\n\n")).map_or(Value::Array(parts), Value::from);
    let role = if message.speaker == Speaker::User { "user" } else { "assistant" };
    let mut wire = json!({"role": role, "content": content});
    if !calls.is_empty() {
        wire["tool_calls"] = calls.into();
    }
    messages.push(wire);
}
