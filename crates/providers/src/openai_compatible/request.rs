//! A prompt as a Chat Completions body.

use damda_core::{ChatRequest, Content, PromptMessage, ToolChoice};
use serde_json::{Value, json};

use crate::wire::{Call, base64, data_url, role, without_blanks};

pub(crate) const USUAL_VOICE: &str = "alloy";

/// Compatible servers all know the older name for the limit, and OpenAI wants the newer.
pub(super) fn write(call: &Call<'_>) -> (String, Value) {
    write_with_limit(call, "max_tokens")
}

/// OpenAI's audio models must hear or speak, so one that is sent no sound answers aloud.
pub(super) fn write_for_audio(call: &Call<'_>) -> (String, Value) {
    let (path, mut body) = write_with_limit(call, "max_completion_tokens");
    if !call.request.contents().any(Content::is_file) {
        body["modalities"] = json!(["text", "audio"]);
        body["audio"] = json!({"voice": USUAL_VOICE, "format": "wav"});
        // A stream carries only raw samples.
        (body["stream"], body["stream_options"]) = (false.into(), Value::Null);
    }
    (path, without_blanks(body))
}

fn write_with_limit(call: &Call<'_>, limit_field: &str) -> (String, Value) {
    let request = call.request;
    let mut messages = Vec::from_iter(
        (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system})),
    );
    for message in &request.messages {
        push_message(&mut messages, message);
    }
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!("none"),
        ToolChoice::Any => json!("required"),
        ToolChoice::Named(name) => json!({"type": "function", "function": {"name": name}}),
    });
    let body = json!({
        "model": call.model,
        "messages": messages,
        "stream": true,
        "stream_options": {"include_usage": true},
        limit_field: request.max_output_tokens,
        "tools": tools(request),
        "tool_choice": choice,
        "response_format": request.schema.as_ref().map(|schema| json!({
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema, "strict": true},
        })),
    });
    ("chat/completions".into(), without_blanks(body))
}

pub(crate) fn tools(request: &ChatRequest) -> Vec<Value> {
    let declared = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
            },
        })
    });
    declared.collect()
}

/// OpenAI goes by the extension.
pub(crate) fn pdf_name(name: &str) -> String {
    format!("{}.pdf", name.strip_suffix(".pdf").unwrap_or(name))
}

fn push_message(messages: &mut Vec<Value>, message: &PromptMessage) {
    let (mut parts, mut calls) = (Vec::new(), Vec::new());
    for content in &message.content {
        match content {
            Content::Text(text) | Content::Aside(text) => parts.push(json!({
                "type": "text",
                "text": text,
            })),
            Content::Image { mime, data } => parts.push(json!({
                "type": "image_url",
                "image_url": {"url": data_url(mime, data), "detail": "high"},
            })),
            Content::File { mime, name, data, .. } => parts.push(match mime.split_once('/') {
                Some(("audio", format)) => json!({
                    "type": "input_audio",
                    "input_audio": {"data": base64(data), "format": format.replace("mpeg", "mp3")},
                }),
                Some(("video", _)) => json!({
                    "type": "input_video",
                    "input_video": {"data": base64(data)},
                }),
                _ => json!({
                    "type": "file",
                    "file": {"filename": pdf_name(name), "file_data": data_url(mime, data)},
                }),
            }),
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
            Content::Opaque { .. } => {}
        }
    }
    if parts.is_empty() && calls.is_empty() {
        return;
    }
    // Text-only servers often refuse a list of parts.
    let only_text: Option<Vec<&str>> = parts.iter().map(|part| part["text"].as_str()).collect();
    let content =
        only_text.map(|texts| texts.join("\n\n")).map_or(Value::Array(parts), Value::from);
    // Some servers want a model's reasoning back during a tool loop.
    let reasoning = message.content.iter().find_map(|content| match content {
        Content::Opaque { data, .. } => data.get("reasoning_content"),
        _ => None,
    });
    messages.push(without_blanks(json!({
        "role": role(message.speaker),
        "content": content,
        "tool_calls": calls,
        "reasoning_content": reasoning,
    })));
}
