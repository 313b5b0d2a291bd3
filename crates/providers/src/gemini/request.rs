//! A prompt as a `generateContent` body.

use std::collections::HashMap;

use damda_core::{Content, PromptMessage, Speaker, ToolChoice};
use serde_json::{Value, json};

use crate::prompt::tool_names;
use crate::wire::{Call, base64, object, without_blanks};

/// Stands in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn write(call: &Call<'_>) -> (String, Value) {
    let (request, names) = (call.request, tool_names(call.request));
    let declared = request.tools.iter().map(|tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "parametersJsonSchema": tool.parameters,
        })
    });
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!({"mode": "NONE"}),
        ToolChoice::Any => json!({"mode": "ANY"}),
        ToolChoice::Named(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
    });
    let body = json!({
        "systemInstruction": (!request.system.trim().is_empty()).then(|| json!({
            "parts": [{"text": request.system}],
        })),
        "contents": request.messages.iter().map(|message| content(message, &names)).collect::<Vec<_>>(),
        "tools": (!request.tools.is_empty()).then(|| json!([
            {"functionDeclarations": declared.collect::<Vec<_>>()},
        ])),
        "toolConfig": choice.map(|choice| json!({"functionCallingConfig": choice})),
        "generationConfig": without_blanks(json!({
            "maxOutputTokens": request.max_output_tokens.and(call.max_tokens()),
            "responseMimeType": request.schema.as_ref().map(|_| "application/json"),
            "responseJsonSchema": request.schema,
        })),
    });
    (format!("{}:streamGenerateContent?alt=sse", super::path(call.model)), without_blanks(body))
}

fn content(message: &PromptMessage, names: &HashMap<&str, &str>) -> Value {
    let mut parts: Vec<Value> = Vec::new();
    for content in &message.content {
        let part = match content {
            Content::Text(text) | Content::Aside(text) => json!({"text": text}),
            Content::Image { mime, data } | Content::File { mime, data, .. } => {
                json!({"inlineData": {"mimeType": mime, "data": base64(data)}})
            }
            Content::ToolCall { id, name, arguments } => {
                json!({"functionCall": {"id": id, "name": name, "args": object(arguments)}})
            }
            Content::ToolResult { call_id, text, is_error } => {
                let field = if *is_error { "error" } else { "output" };
                json!({
                    "functionResponse": {
                        "id": call_id,
                        "name": names.get(call_id.as_str()),
                        "response": {field: text},
                    },
                })
            }
            // A signature is stored after the part that it came with.
            Content::Opaque { data, .. } => {
                if let Some(signed) = parts.last_mut() {
                    signed["thoughtSignature"] = data["thoughtSignature"].clone();
                }
                continue;
            }
        };
        parts.push(part);
    }
    // Of parallel calls, only the first is signed.
    if let Some(first) = parts
        .iter_mut()
        .find(|part| part.get("functionCall").is_some())
        .filter(|first| first["thoughtSignature"].is_null())
    {
        first["thoughtSignature"] = UNSIGNED.into();
    }
    json!({"role": if message.speaker == Speaker::User { "user" } else { "model" }, "parts": parts})
}
