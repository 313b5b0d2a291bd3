//! Encodes an `/api/chat` request.

use std::collections::HashMap;

use damda_core::{ChatRequest, Content, PromptMessage, ToolChoice};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::Request;
use crate::json;
use crate::protocols::openai_compatible::encode_tools;
use crate::protocols::shared::encoding::{
    arguments_object, base64, role, tool_names, without_empty_fields,
};
use crate::protocols::shared::parameters::{Effort, ParameterPaths, TRANSLATED};
use crate::protocols::shared::{Addressee, ChatCall};

const PARAMETERS: [(&str, &str); 8] = [
    ("stop", "options.stop"),
    ("temperature", "options.temperature"),
    ("top_p", "options.top_p"),
    ("top_k", "options.top_k"),
    ("min_p", "options.min_p"),
    ("seed", "options.seed"),
    ("presence_penalty", "options.presence_penalty"),
    ("frequency_penalty", "options.frequency_penalty"),
];

/// The opaque block in which the decoder stores the model's reasoning.
#[derive(Deserialize)]
struct StoredReasoning {
    thinking: String,
}

pub(super) fn parameters(_: &Addressee<'_>, request: &ChatRequest) -> ParameterPaths {
    let effort = Effort::of(request).map(|_| ("reasoning_effort", TRANSLATED));
    PARAMETERS.into_iter().chain(effort).collect()
}

/// GPT-OSS takes a level, and other models only think or do not.
fn think(model: &str, effort: Effort) -> Value {
    match model.contains("gpt-oss") {
        true => json!(effort.clamp(Effort::Low, Effort::High)),
        false => json!(effort > Effort::None),
    }
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    let request = call.request;
    let tool_names = tool_names(request);
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in &request.messages {
        push_message(&mut messages, message, &tool_names);
    }
    let body = call.finish_body(json!({
        "model": call.model,
        "messages": messages,
        "stream": true,
        // Without these two, Ollama silently drops the oldest messages of a prompt that is too long.
        "truncate": false,
        "shift": false,
        "options": without_empty_fields(json!({
            "num_ctx": call.abilities.context_tokens,
            "num_predict": request.max_output_tokens,
        })),
        "tools": (request.tool_choice() != Some(&ToolChoice::None)).then(|| encode_tools(request)),
        "format": request.schema,
        "think": call.effort().map(|effort| think(call.model, effort)),
    }));
    Request::post_json("api/chat", &body)
}

/// Each tool result becomes a message of its own, ahead of the message for the rest.
fn push_message(
    messages: &mut Vec<Value>,
    message: &PromptMessage,
    tool_names: &HashMap<&str, &str>,
) {
    let mut texts = Vec::new();
    let mut files = Vec::new();
    let mut calls = Vec::new();
    let mut reasoning: Option<StoredReasoning> = None;
    for content in &message.content {
        match content {
            Content::Text(text) | Content::Aside(text) => texts.push(text.as_str()),
            // Audio goes into `images` too. Ollama recognizes it by its first bytes.
            Content::Image { data, .. } | Content::File { data, .. } => files.push(base64(data)),
            Content::ToolCall { id, name, arguments } => calls.push(json!({
                "id": id,
                "function": {"name": name, "arguments": arguments_object(arguments)},
            })),
            Content::ToolResult { call_id, text, .. } => messages.push(json!({
                "role": "tool",
                "content": text,
                "tool_call_id": call_id,
                "tool_name": tool_names.get(call_id.as_str()),
            })),
            Content::Reasoning(_) => {}
            Content::Opaque { data, .. } => reasoning = json::parse(data).ok(),
        }
    }
    if texts.is_empty() && files.is_empty() && calls.is_empty() {
        return;
    }
    let mut encoded = without_empty_fields(json!({
        "role": role(message.speaker),
        "images": files,
        "tool_calls": calls,
        "thinking": reasoning.map(|reasoning| reasoning.thinking),
    }));
    // The content is required even if it is empty.
    encoded["content"] = texts.join("\n\n").into();
    messages.push(encoded);
}
