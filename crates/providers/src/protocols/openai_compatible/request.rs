//! Encodes a Chat Completions request.

use damda_core::{ChatRequest, Content, PromptMessage, ToolChoice};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::Request;
use crate::json;
use crate::protocols::shared::ChatCall;
use crate::protocols::shared::encoding::{base64, data_url, role, without_empty_fields};

pub(super) const PARAMETERS: [&str; 11] = [
    "stop",
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "seed",
    "presence_penalty",
    "frequency_penalty",
    "logit_bias",
    "reasoning_effort",
    "parallel_tool_calls",
];

/// The opaque block in which the decoder stores the model's reasoning.
#[derive(Deserialize)]
struct StoredReasoning {
    reasoning_content: String,
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    // OpenAI has deprecated `max_tokens`, but it is the name that every compatible server knows.
    Request::post_json("chat/completions", &call.finish_body(encode_body(call, "max_tokens")))
}

/// Returns the body before `finish_body`. `limit_field` names the limit on the reply's length.
pub(crate) fn encode_body(call: &ChatCall<'_>, limit_field: &str) -> Value {
    let request = call.request;
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in &request.messages {
        push_message(&mut messages, message);
    }
    let tool_choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!("none"),
        ToolChoice::Any => json!("required"),
        ToolChoice::Named(name) => json!({"type": "function", "function": {"name": name}}),
    });
    json!({
        "model": call.model,
        "messages": messages,
        "stream": true,
        "stream_options": {"include_usage": true},
        limit_field: request.max_output_tokens,
        "tools": encode_tools(request),
        "tool_choice": tool_choice,
        "response_format": request.schema.as_ref().map(|schema| json!({
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": true},
        })),
    })
}

pub(crate) fn encode_tools(request: &ChatRequest) -> Vec<Value> {
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
            },
        })
    });
    tools.collect()
}

/// OpenAI tells a file's type by the extension of its name.
pub(crate) fn pdf_name(name: &str) -> String {
    format!("{}.pdf", name.strip_suffix(".pdf").unwrap_or(name))
}

/// Each tool result becomes a message of its own, ahead of the message for the rest.
fn push_message(messages: &mut Vec<Value>, message: &PromptMessage) {
    let mut texts = Vec::new();
    let mut parts = Vec::new();
    let mut calls = Vec::new();
    let mut reasoning: Option<StoredReasoning> = None;
    for content in &message.content {
        match content {
            Content::Text(text) | Content::Aside(text) => {
                texts.push(text.as_str());
                parts.push(json!({"type": "text", "text": text}));
            }
            Content::Image { mime, data } => parts.push(json!({
                "type": "image_url",
                "image_url": {"url": data_url(mime, data), "detail": "high"},
            })),
            Content::File { mime, name, data, .. } => parts.push(encode_file(mime, name, data)),
            Content::ToolCall { id, name, arguments } => calls.push(json!({
                "id": id,
                "type": "function",
                "function": {"name": name, "arguments": arguments},
            })),
            Content::ToolResult { call_id, text, .. } => messages.push(json!({
                "role": "tool",
                "tool_call_id": call_id,
                "content": text,
            })),
            // Some servers need the model's reasoning back during a tool loop.
            Content::Opaque { data, .. } => {
                reasoning = reasoning.or_else(|| json::parse(data).ok())
            }
        }
    }
    if parts.is_empty() && calls.is_empty() {
        return;
    }
    // Servers for text-only models often refuse a list of parts, so plain text goes as a string.
    let content =
        if texts.len() == parts.len() { texts.join("\n\n").into() } else { Value::Array(parts) };
    messages.push(without_empty_fields(json!({
        "role": role(message.speaker),
        "content": content,
        "tool_calls": calls,
        "reasoning_content": reasoning.map(|reasoning| reasoning.reasoning_content),
    })));
}

fn encode_file(mime: &str, name: &str, data: &[u8]) -> Value {
    match mime.split_once('/') {
        Some(("audio", format)) => json!({
            "type": "input_audio",
            "input_audio": {"data": base64(data), "format": format.replace("mpeg", "mp3")},
        }),
        Some(("video", _)) => json!({"type": "input_video", "input_video": {"data": base64(data)}}),
        _ => json!({
            "type": "file",
            "file": {"filename": pdf_name(name), "file_data": data_url(mime, data)},
        }),
    }
}
