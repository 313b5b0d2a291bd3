//! Encodes a Chat Completions request.

use damda_core::{ChatRequest, Content, PromptMessage, Speaker, ToolChoice};
use serde_json::{Map, Value, json};

use crate::http::Request;
use crate::protocols::shared::encoding::{base64, data_url, role, without_empty_fields};
use crate::protocols::shared::parameters::{ParameterPaths, top_level};
use crate::protocols::shared::{Addressee, CallIdForm, ChatCall};

const PARAMETERS: [&str; 10] = [
    "stop",
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "presence_penalty",
    "frequency_penalty",
    "logit_bias",
    "reasoning_effort",
    "parallel_tool_calls",
];

pub(super) fn parameters(to: &Addressee<'_>, _: &ChatRequest) -> ParameterPaths {
    let mut paths = top_level(&PARAMETERS);
    paths.push(("seed", if to.dialect.renames_seed { "random_seed" } else { "seed" }));
    paths
}

pub(super) fn call_ids(to: &Addressee<'_>) -> CallIdForm {
    let model = to.model.to_lowercase();
    if to.dialect.has_short_call_ids || model.contains("stral") {
        CallIdForm::Short
    } else if model.contains("kimi-k2") {
        CallIdForm::Numbered
    } else {
        CallIdForm::Plain
    }
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    // OpenAI has deprecated `max_tokens`, but it is the name that most compatible servers know.
    let limit =
        if call.dialect.renames_max_tokens { "max_completion_tokens" } else { "max_tokens" };
    Request::post_json("chat/completions", &call.finish_body(encode_body(call, limit)))
}

/// Returns the body before `finish_body`. `limit_field` names the limit on the reply's length.
pub(crate) fn encode_body(call: &ChatCall<'_>, limit_field: &str) -> Value {
    let request = call.request;
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
        mark_for_cache(&mut messages, call.uses_cache_marks());
    }
    for (index, message) in request.messages.iter().enumerate() {
        push_message(&mut messages, message, call);
        mark_for_cache(&mut messages, call.ends_cached_prefix(index));
    }
    let tool_choice = call.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!("none"),
        ToolChoice::Any => json!("required"),
        ToolChoice::Named(name) => json!({"type": "function", "function": {"name": name}}),
    });
    let mut body = json!({
        "model": call.model,
        "messages": null,
        "stream": true,
        "stream_options": (!call.dialect.refuses_stream_options).then(|| json!({"include_usage": true})),
        limit_field: request.max_output_tokens,
        "tools": encode_tools(request),
        "tool_choice": tool_choice,
        "response_format": request.schema.as_ref().map(|schema| json!({
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": true},
        })),
    });
    // The macro would copy them, with their files.
    body["messages"] = Value::Array(messages);
    body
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

/// Marks the last text so far in Anthropic's way, which OpenRouter passes on.
fn mark_for_cache(messages: &mut [Value], is_wanted: bool) {
    let Some(content) =
        messages.last_mut().and_then(|it| it.get_mut("content")).filter(|_| is_wanted)
    else {
        return;
    };
    if content.is_string() {
        *content = json!([{"type": "text", "text": content.take()}]);
    }
    let parts = content.as_array_mut().into_iter().flatten();
    if let Some(last) = parts.filter(|part| part["type"] == "text").last() {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

/// Each tool result becomes a message of its own, ahead of the message for the rest.
fn push_message(messages: &mut Vec<Value>, message: &PromptMessage, call: &ChatCall<'_>) {
    let mut texts = Vec::new();
    let mut parts = Vec::new();
    let mut calls = Vec::new();
    let mut reasoning = Map::new();
    let mut readable_reasoning = "";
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
            Content::File { mime, name, data, .. } => {
                parts.push(encode_file(mime, name, data, call))
            }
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
            // In a tool loop, reasoning goes back in the fields that it came in.
            Content::Opaque { data, .. } => {
                reasoning.extend(data.as_object().cloned().unwrap_or_default())
            }
            Content::Reasoning(text) => readable_reasoning = text,
        }
    }
    if parts.is_empty() && calls.is_empty() {
        return;
    }
    // Servers for text-only models often refuse a list of parts, so plain text goes as a string.
    let content =
        if texts.len() == parts.len() { texts.join("\n\n").into() } else { Value::Array(parts) };
    let mut encoded = without_empty_fields(json!({
        "role": role(message.speaker),
        "content": content,
        "tool_calls": calls,
    }));
    let is_owed = message.speaker == Speaker::Assistant && !call.request.tools.is_empty();
    if is_owed && call.dialect.needs_reasoning_back {
        // The field may be empty, but not absent.
        reasoning.entry("reasoning_content").or_insert(readable_reasoning.into());
    }
    for (name, value) in reasoning {
        encoded[name] = value;
    }
    messages.push(encoded);
}

fn encode_file(mime: &str, name: &str, data: &[u8], call: &ChatCall<'_>) -> Value {
    match mime.split_once('/') {
        Some(("audio", format)) => json!({
            "type": "input_audio",
            "input_audio": {"data": base64(data), "format": format.replace("mpeg", "mp3")},
        }),
        Some(("video", _)) if call.dialect.takes_video_url => {
            json!({"type": "video_url", "video_url": {"url": data_url(mime, data)}})
        }
        Some(("video", _)) => json!({"type": "input_video", "input_video": {"data": base64(data)}}),
        _ => json!({
            "type": "file",
            "file": {"filename": pdf_name(name), "file_data": data_url(mime, data)},
        }),
    }
}
