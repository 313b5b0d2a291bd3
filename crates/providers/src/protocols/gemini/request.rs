//! Encodes a `streamGenerateContent` request.

use std::collections::HashMap;

use damda_core::{ChatRequest, Content, PromptMessage, Speaker, ToolChoice};
use serde_json::{Value, json};

use super::models;
use crate::http::Request;
use crate::protocols::shared::encoding::{
    arguments_object, base64, tool_names, without_empty_fields,
};
use crate::protocols::shared::parameters::{Effort, ParameterPaths, TRANSLATED};
use crate::protocols::shared::{Addressee, ChatCall};

const PARAMETERS: [(&str, &str); 5] = [
    ("stop", "generationConfig.stopSequences"),
    ("seed", "generationConfig.seed"),
    ("temperature", "generationConfig.temperature"),
    ("top_p", "generationConfig.topP"),
    ("top_k", "generationConfig.topK"),
];

/// Gemini accepts this in place of the signature of a call that another model made.
const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn parameters(to: &Addressee<'_>, request: &ChatRequest) -> ParameterPaths {
    let mut paths = PARAMETERS.to_vec();
    if to.model.contains("transcribe") {
        paths.push(("languages", "generationConfig.audioTranscriptionConfig.languageCodes"));
    } else if to.model.contains("gemini-") {
        paths.push(("reasoning.summary", TRANSLATED));
        paths.extend(Effort::of(request).map(|_| ("reasoning_effort", TRANSLATED)));
    }
    paths
}

fn thinking_config(call: &ChatCall<'_>) -> Value {
    let effort = call.effort();
    let is_shown =
        effort.map_or(call.parameter("reasoning.summary").is_some(), |it| it > Effort::None);
    let mut config = without_empty_fields(json!({"includeThoughts": is_shown.then_some(true)}));
    match effort {
        None => {}
        Some(effort) if call.model.contains("gemini-2") => {
            config["thinkingBudget"] = effort.budget().into()
        }
        // Only these three levels are common to the later models.
        Some(effort) => {
            let level = json!(effort.clamp(Effort::Low, Effort::High));
            config["thinkingLevel"] = level.as_str().map(str::to_uppercase).into();
        }
    }
    config
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    let request = call.request;
    let tool_names = tool_names(request);
    let contents = request.messages.iter().map(|message| encode_message(message, &tool_names));
    let declarations = request.tools.iter().map(|tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "parametersJsonSchema": tool.parameters,
        })
    });
    let tool_choice = call.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!({"mode": "NONE"}),
        ToolChoice::Any => json!({"mode": "ANY"}),
        ToolChoice::Named(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
    });
    let body = call.finish_body(json!({
        "systemInstruction": (!request.system.trim().is_empty()).then(|| json!({
            "parts": [{"text": request.system}],
        })),
        "contents": contents.collect::<Vec<_>>(),
        "tools": (!request.tools.is_empty()).then(|| json!([
            {"functionDeclarations": declarations.collect::<Vec<_>>()},
        ])),
        "toolConfig": tool_choice.map(|choice| json!({"functionCallingConfig": choice})),
        "generationConfig": without_empty_fields(json!({
            "maxOutputTokens": request.max_output_tokens,
    "thinkingConfig": thinking_config(call),
            "responseMimeType": request.schema.as_ref().map(|_| "application/json"),
            "responseJsonSchema": request.schema,
        })),
    }));
    Request::post_json(
        &format!("{}:streamGenerateContent?alt=sse", models::path(call.model)),
        &body,
    )
}

fn encode_message(message: &PromptMessage, tool_names: &HashMap<&str, &str>) -> Value {
    let mut parts: Vec<Value> = Vec::new();
    let mut first_call = None;
    for content in &message.content {
        match content {
            Content::Text(text) | Content::Aside(text) => parts.push(json!({"text": text})),
            Content::Image { mime, data } | Content::File { mime, data, .. } => {
                parts.push(json!({"inlineData": {"mimeType": mime, "data": base64(data)}}));
            }
            Content::ToolCall { id, name, arguments } => {
                first_call.get_or_insert(parts.len());
                let args = arguments_object(arguments);
                parts.push(json!({"functionCall": {"id": id, "name": name, "args": args}}));
            }
            Content::ToolResult { call_id, text, is_error } => {
                let field = if *is_error { "error" } else { "output" };
                parts.push(json!({
                    "functionResponse": {
                        "id": call_id,
                        "name": tool_names.get(call_id.as_str()),
                        "response": {field: text},
                    },
                }));
            }
            Content::Reasoning(_) => {}
            // A signature is stored right after the part that it came with.
            Content::Opaque { data, .. } => {
                if let Some(part) = parts.last_mut() {
                    add_missing_fields(part, data);
                }
            }
        }
    }
    // Gemini requires a signature on the first of several parallel calls, and on no other.
    if let Some(index) = first_call {
        add_missing_fields(&mut parts[index], &json!({"thoughtSignature": PLACEHOLDER_SIGNATURE}));
    }
    json!({"role": if message.speaker == Speaker::User { "user" } else { "model" }, "parts": parts})
}

fn add_missing_fields(part: &mut Value, fields: &Value) {
    let Some(part) = part.as_object_mut() else { return };
    for (name, value) in fields.as_object().into_iter().flatten() {
        part.entry(name).or_insert_with(|| value.clone());
    }
}
