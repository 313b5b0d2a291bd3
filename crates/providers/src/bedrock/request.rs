//! A prompt as a Converse body.

use damda_core::{Content, ToolChoice};
use serde_json::{Value, json};

use crate::wire::{Call, base64, escaped, object, role, text, without_blanks};

pub(super) fn write(call: &Call<'_>) -> (String, Value) {
    let (request, mut documents) = (call.request, 0);
    let mark = |wanted: bool| wanted.then(|| json!({"cachePoint": {"type": "default"}}));
    let mut messages = Vec::new();
    for (at, message) in request.messages.iter().enumerate() {
        let mut blocks: Vec<Value> =
            message.content.iter().map(|content| block(content, &mut documents)).collect();
        let has = |kind: &str| blocks.iter().any(|block| block.get(kind).is_some());
        if has("document") && !has("text") {
            blocks.push(json!({"text": "[The document is attached.]"}));
        }
        blocks.extend(mark(call.caches_at(at)));
        messages.push(json!({"role": role(message.speaker), "content": blocks}));
    }
    let tools = request.tools.iter().map(|tool| {
        json!({
            "toolSpec": without_blanks(json!({
                "name": tool.name,
                "description": tool.description,
                "inputSchema": {"json": tool.parameters},
            })),
        })
    });
    // There is no way to forbid tools that the history needs declared.
    let choice = request.tool_choice().and_then(|choice| match choice {
        ToolChoice::None => None,
        ToolChoice::Any => Some(json!({"any": {}})),
        ToolChoice::Named(name) => Some(json!({"tool": {"name": name}})),
    });
    let system = (!request.system.trim().is_empty()).then(|| {
        [json!({"text": request.system})]
            .into_iter()
            .chain(mark(call.marks_cache()))
            .collect::<Vec<_>>()
    });
    let format = |schema: &Value| {
        json!({
            "textFormat": {
                "type": "json_schema",
                "structure": {"jsonSchema": {"name": "answer", "schema": schema.to_string()}},
            },
        })
    };
    let body = json!({
        "system": system,
        "messages": messages,
        "inferenceConfig": call.max_tokens().map(|tokens| json!({"maxTokens": tokens})),
        "toolConfig": without_blanks(json!({
            "tools": tools.collect::<Vec<_>>(),
            "toolChoice": choice,
        })),
        "outputConfig": request.schema.as_ref().map(format),
    });
    (format!("model/{}/converse-stream", escaped(call.model)), without_blanks(body))
}

fn block(content: &Content, documents: &mut u32) -> Value {
    match content {
        Content::Text(text) | Content::Aside(text) => json!({"text": text}),
        Content::Image { mime, data } | Content::File { mime, data, .. } => {
            let (kind, format) = mime.split_once('/').unwrap_or_default();
            let mut file = json!({
                "format": format.replace("quicktime", "mov"),
                "source": {"bytes": base64(data)},
            });
            if kind != "application" {
                return json!({kind: file});
            }
            // The model reads the name, which must also be unique and plain.
            *documents += 1;
            file["name"] = format!("document {documents}").into();
            json!({"document": file})
        }
        Content::ToolCall { id, name, arguments } => {
            json!({"toolUse": {"toolUseId": id, "name": name, "input": object(arguments)}})
        }
        Content::ToolResult { call_id, text, is_error } => {
            json!({
                "toolResult": without_blanks(json!({
                    "toolUseId": call_id,
                    "content": [{"text": text}],
                    "status": is_error.then_some("error"),
                })),
            })
        }
        Content::Opaque { data, .. } if data.get("redactedContent").is_some() => {
            json!({"reasoningContent": data})
        }
        Content::Opaque { data, .. } => {
            let mut reasoning = without_blanks(json!({"signature": data["signature"]}));
            reasoning["text"] = text(&data["text"]).into();
            json!({"reasoningContent": {"reasoningText": reasoning}})
        }
    }
}
