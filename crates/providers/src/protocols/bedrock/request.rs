//! Encodes a ConverseStream request.

use damda_core::{ChatRequest, Content, ToolChoice};
use serde_json::{Value, json};

use super::response::Reasoning;
use crate::http::{Request, percent_encode};
use crate::json;
use crate::protocols::shared::encoding::{arguments_object, base64, role, without_empty_fields};
use crate::protocols::shared::parameters::ParameterPaths;
use crate::protocols::shared::{Addressee, ChatCall, claude};

pub(super) fn parameters(to: &Addressee<'_>, request: &ChatRequest) -> ParameterPaths {
    let mut paths = vec![
        ("stop", "inferenceConfig.stopSequences"),
        ("temperature", "inferenceConfig.temperature"),
        ("top_p", "inferenceConfig.topP"),
    ];
    claude::adjust_parameters(&mut paths, to.model, request);
    paths
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    let request = call.request;
    let mut system = Vec::new();
    if !request.system.trim().is_empty() {
        system.push(json!({"text": request.system}));
        system.extend(call.uses_cache_marks().then(cache_point));
    }
    let (thinking, effort) = claude::thinking(call);
    let body = call.finish_body(json!({
        "additionalModelRequestFields": without_empty_fields(json!({
            "thinking": thinking,
            "output_config": effort.map(|effort| json!({"effort": effort})),
        })),
        "system": system,
        "messages": encode_messages(call),
        "inferenceConfig": call.max_tokens().map(|tokens| json!({"maxTokens": tokens})),
        "toolConfig": encode_tools(call),
        "outputConfig": request.schema.as_ref().map(|schema| json!({
            "textFormat": {
                "type": "json_schema",
                "structure": {"jsonSchema": {"name": "answer", "schema": schema.to_string()}},
            },
        })),
    }));
    Request::post_json(&format!("model/{}/converse-stream", percent_encode(call.model)), &body)
}

fn cache_point() -> Value {
    json!({"cachePoint": {"type": "default"}})
}

fn encode_tools(call: &ChatCall<'_>) -> Value {
    let tools = call.request.tools.iter().map(|tool| {
        json!({
            "toolSpec": without_empty_fields(json!({
                "name": tool.name,
                "description": tool.description,
                "inputSchema": {"json": tool.parameters},
            })),
        })
    });
    let choice = call.tool_choice().and_then(|choice| match choice {
        // Converse cannot forbid tools, and they must stay declared if the history has calls.
        ToolChoice::None => None,
        ToolChoice::Any => Some(json!({"any": {}})),
        ToolChoice::Named(name) => Some(json!({"tool": {"name": name}})),
    });
    without_empty_fields(json!({"tools": tools.collect::<Vec<_>>(), "toolChoice": choice}))
}

fn encode_messages(call: &ChatCall<'_>) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut document_count = 0;
    for (index, message) in call.request.messages.iter().enumerate() {
        let earlier_count = document_count;
        let mut blocks: Vec<Value> = message
            .content
            .iter()
            .filter_map(|content| encode_block(content, &mut document_count))
            .collect();
        // Converse refuses a message that has a document and no text.
        let has_text = message.content.iter().any(|content| matches!(content, Content::Text(_)));
        if document_count > earlier_count && !has_text {
            blocks.push(json!({"text": "[The document is attached.]"}));
        }
        // Nova refuses a cache point in a message that has a tool's call or result.
        let has_tool =
            message.holds_results() || message.content.iter().any(|it| it.call_id().is_some());
        let takes_point = !has_tool || call.model.contains("claude");
        blocks.extend((takes_point && call.ends_cached_prefix(index)).then(cache_point));
        messages.push(json!({"role": role(message.speaker), "content": blocks}));
    }
    messages
}

fn encode_block(content: &Content, document_count: &mut u32) -> Option<Value> {
    Some(match content {
        Content::Text(text) | Content::Aside(text) => json!({"text": text}),
        Content::Image { mime, data } | Content::File { mime, data, .. } => {
            let (kind, format) = mime.split_once('/').unwrap_or_default();
            let mut file = json!({
                "format": format.replace("quicktime", "mov"),
                "source": {"bytes": base64(data)},
            });
            if kind != "application" {
                return Some(json!({kind: file}));
            }
            // The name must be unique and plain, and the model reads it, so it is made up here.
            *document_count += 1;
            file["name"] = format!("document {document_count}").into();
            json!({"document": file})
        }
        Content::ToolCall { id, name, arguments } => {
            json!({"toolUse": {"toolUseId": id, "name": name, "input": arguments_object(arguments)}})
        }
        Content::ToolResult { call_id, text, is_error } => json!({
            "toolResult": without_empty_fields(json!({
                "toolUseId": call_id,
                "content": [{"text": text}],
                "status": is_error.then_some("error"),
            })),
        }),
        Content::Opaque { data, .. } => {
            json!({"reasoningContent": encode_reasoning(json::parse(data).unwrap_or_default())})
        }
        Content::Reasoning(_) => return None,
    })
}

fn encode_reasoning(reasoning: Reasoning) -> Value {
    if let Some(redacted) = reasoning.redacted_content {
        return json!({"redactedContent": redacted});
    }
    let mut fields = without_empty_fields(json!({"signature": reasoning.signature}));
    // The text is required even if it is empty.
    fields["text"] = reasoning.text.unwrap_or_default().into();
    json!({"reasoningText": fields})
}
