//! Encodes a Responses request.

use damda_core::{ChatRequest, Content, PromptMessage, Speaker, ToolChoice};
use serde_json::{Value, json};

use crate::http::Request;
use crate::protocols::openai_compatible::pdf_name;
use crate::protocols::shared::encoding::data_url;
use crate::protocols::shared::parameters::{ParameterPaths, top_level};
use crate::protocols::shared::{Addressee, ChatCall};

/// OpenAI refuses a lower limit on the reply.
const MIN_OUTPUT_TOKENS: u32 = 16;

pub(super) fn parameters(to: &Addressee<'_>, request: &ChatRequest) -> ParameterPaths {
    if to.model.starts_with("gpt-4") || to.model.starts_with("gpt-audio") {
        return top_level(&["temperature", "top_p", "parallel_tool_calls"]);
    }
    let mut paths = vec![
        ("reasoning_effort", "reasoning.effort"),
        ("reasoning.summary", "reasoning.summary"),
        ("verbosity", "text.verbosity"),
        ("parallel_tool_calls", "parallel_tool_calls"),
    ];
    // A reasoning model takes the sampling parameters only while its reasoning is off.
    if request.parameters.get("reasoning_effort").is_some_and(|effort| effort == "none") {
        paths.extend(top_level(&["temperature", "top_p"]));
    }
    paths
}

pub(super) fn encode(call: &ChatCall<'_>) -> Request {
    let request = call.request;
    let uses_cache_marks = call.uses_cache_marks() && !request.in_tool_loop();
    let mut input = Vec::new();
    for (index, message) in request.messages.iter().enumerate() {
        // A cached prefix is found only at a mark, so every earlier message that can have one does.
        let is_newest = index + 1 == request.messages.len();
        push_message(&mut input, message, uses_cache_marks && !is_newest);
    }
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": false,
        })
    });
    let tool_choice = call.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!("none"),
        ToolChoice::Any => json!("required"),
        ToolChoice::Named(name) => json!({"type": "function", "name": name}),
    });
    let body = call.finish_body(json!({
        "model": call.model,
        "stream": true,
        "store": false,
        "include": (!request.tools.is_empty()).then_some(["reasoning.encrypted_content"]),
        "instructions": request.system,
        "input": input,
        "max_output_tokens": request.max_output_tokens.map(|tokens| tokens.max(MIN_OUTPUT_TOKENS)),
        "tools": tools.collect::<Vec<_>>(),
        "tool_choice": tool_choice,
        "text": request.schema.as_ref().map(|schema| json!({
            "format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": true},
        })),
        "prompt_cache_key": request.cache_key,
        // The implicit mode would pay to cache the newest message, which is never sent again as is.
        "prompt_cache_options": uses_cache_marks.then(|| json!({"mode": "explicit"})),
    }));
    Request::post_json("responses", &body)
}

/// Only the user's parts can carry a cache mark, so `is_marked` has no effect on other messages.
fn push_message(input: &mut Vec<Value>, message: &PromptMessage, is_marked: bool) {
    let mut user_parts = Vec::new();
    let has_calls = message.content.iter().any(|content| content.call_id().is_some());
    for content in &message.content {
        match content {
            Content::Text(text) if message.speaker == Speaker::Assistant => input.push(json!({
                "role": "assistant",
                "content": text,
                "phase": if has_calls { "commentary" } else { "final_answer" },
            })),
            Content::Text(text) | Content::Aside(text) => user_parts.push(json!({
                "type": "input_text",
                "text": text,
            })),
            Content::Image { mime, data } => user_parts.push(json!({
                "type": "input_image",
                "image_url": data_url(mime, data),
                "detail": "high",
            })),
            Content::File { mime, name, data, .. } => user_parts.push(json!({
                "type": "input_file",
                "filename": pdf_name(name),
                "file_data": data_url(mime, data),
            })),
            Content::ToolCall { id, name, arguments } => input.push(json!({
                "type": "function_call",
                "call_id": id,
                "name": name,
                "arguments": arguments,
            })),
            Content::ToolResult { call_id, text, .. } => input.push(json!({
                "type": "function_call_output",
                "call_id": call_id,
                "output": text,
            })),
            Content::Reasoning(_) => {}
            Content::Opaque { data, .. } => input.push(data.clone()),
        }
    }
    if let Some(last) = user_parts.last_mut() {
        if is_marked {
            last["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
        }
        input.push(json!({"role": "user", "content": user_parts}));
    }
}
