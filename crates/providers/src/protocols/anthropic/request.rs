//! Encodes a Messages request.

use damda_core::{ChatRequest, Content, PromptMessage, ToolChoice};
use serde_json::{Value, json};

use super::version;
use crate::http::{Request, percent_encode};
use crate::protocols::shared::encoding::{arguments_object, base64, role, without_empty_fields};
use crate::protocols::shared::parameters::{ParameterPaths, TRANSLATED, top_level};
use crate::protocols::shared::{Addressee, ChatCall, claude};

const SAMPLING: [&str; 3] = ["temperature", "top_p", "top_k"];

pub(super) fn parameters(to: &Addressee<'_>, request: &ChatRequest) -> ParameterPaths {
    let mut paths = vec![("stop", "stop_sequences"), ("parallel_tool_calls", TRANSLATED)];
    paths.extend(top_level(&SAMPLING));
    claude::adjust_parameters(&mut paths, to.model, request);
    paths
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    let mut body = encode_body(call);
    body["model"] = call.model.into();
    let has_sampling = SAMPLING.iter().any(|name| body.get(name).is_some());
    let version = if has_sampling { version::WITH_SAMPLING } else { version::CURRENT };
    Request::post_json("v1/messages", &body).with_header(version::HEADER, version)
}

/// Vertex AI has the model in the path, and the version in the body.
pub(super) fn encode_for_vertex(call: &ChatCall<'_>) -> Request {
    let mut body = encode_body(call);
    body["anthropic_version"] = "vertex-2023-10-16".into();
    let model = percent_encode(call.model).replace("%40", "@");
    Request::post_json(&format!("anthropic/models/{model}:streamRawPredict"), &body)
}

fn encode_body(call: &ChatCall<'_>) -> Value {
    let request = call.request;
    let system = (!request.system.trim().is_empty()).then(|| {
        let mut block = json!({"type": "text", "text": request.system});
        if call.uses_cache_marks() {
            mark_for_cache(&mut block);
        }
        [block]
    });
    let messages = request.messages.iter().enumerate();
    let messages =
        messages.map(|(index, message)| encode_message(message, call.ends_cached_prefix(index)));
    let tools = request.tools.iter().map(|tool| {
        without_empty_fields(json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.parameters,
        }))
    });
    let mut tool_choice = call.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!({"type": "none"}),
        ToolChoice::Any => json!({"type": "any"}),
        ToolChoice::Named(name) => json!({"type": "tool", "name": name}),
    });
    if call.parameter("parallel_tool_calls").is_some_and(|is_allowed| is_allowed == false)
        && call.tool_choice() != Some(&ToolChoice::None)
    {
        tool_choice.get_or_insert(json!({"type": "auto"}))["disable_parallel_tool_use"] =
            true.into();
    }
    let (thinking, effort) = claude::thinking(call);
    call.finish_body(json!({
        "max_tokens": call.max_tokens(),
        "stream": true,
        "system": system,
        "messages": messages.collect::<Vec<_>>(),
        "tools": tools.collect::<Vec<_>>(),
        "tool_choice": tool_choice,
        "thinking": thinking,
        "output_config": without_empty_fields(json!({
            "effort": effort,
            "format": request.schema.as_ref().map(|schema| json!({"type": "json_schema", "schema": schema})),
        })),
    }))
}

fn encode_message(message: &PromptMessage, ends_cached_prefix: bool) -> Value {
    let mut blocks: Vec<Value> = message.content.iter().filter_map(encode_block).collect();
    // A thinking block cannot carry the cache mark.
    let is_thinking =
        |block: &Value| block["type"].as_str().is_some_and(|it| it.ends_with("thinking"));
    let last = blocks.iter().rposition(|block| !is_thinking(block));
    if let Some(last) = last.filter(|_| ends_cached_prefix) {
        mark_for_cache(&mut blocks[last]);
    }
    json!({"role": role(message.speaker), "content": blocks})
}

fn mark_for_cache(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

fn encode_block(content: &Content) -> Option<Value> {
    Some(match content {
        Content::Text(text) | Content::Aside(text) => json!({"type": "text", "text": text}),
        Content::Image { mime, data } => json!({"type": "image", "source": source(mime, data)}),
        Content::File { mime, data, .. } => {
            json!({"type": "document", "source": source(mime, data)})
        }
        Content::ToolCall { id, name, arguments } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments_object(arguments)})
        }
        Content::ToolResult { call_id, text, is_error } => json!({
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": text,
            "is_error": is_error,
        }),
        Content::Opaque { data, .. } => data.clone(),
        Content::Reasoning(_) => return None,
    })
}

fn source(mime: &str, data: &[u8]) -> Value {
    json!({"type": "base64", "media_type": mime, "data": base64(data)})
}
