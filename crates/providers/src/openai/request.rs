//! A prompt as a Responses body.

use damda_core::{Content, PromptMessage, Speaker, ToolChoice};
use serde_json::{Value, json};

use crate::openai_compatible::pdf_name;
use crate::wire::{Call, data_url, without_blanks};

pub(super) fn write(call: &Call<'_>) -> (String, Value) {
    let (request, mut input) = (call.request, Vec::new());
    let marks = call.marks_cache() && !request.in_tool_loop();
    for (at, message) in request.messages.iter().enumerate() {
        // A cached prefix is found only at a mark, and only the person's parts can carry one.
        push_message(&mut input, message, marks && at + 1 < request.messages.len());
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
    let choice = request.tool_choice().map(|choice| match choice {
        ToolChoice::None => json!("none"),
        ToolChoice::Any => json!("required"),
        ToolChoice::Named(name) => json!({"type": "function", "name": name}),
    });
    let body = json!({
        "model": call.model,
        "stream": true,
        "store": false,
        "include": (!request.tools.is_empty()).then_some(["reasoning.encrypted_content"]),
        "instructions": request.system,
        "input": input,
        "max_output_tokens": request.max_output_tokens.map(|tokens| tokens.max(16)),
        "tools": tools.collect::<Vec<_>>(),
        "tool_choice": choice,
        "text": request.schema.as_ref().map(|schema| json!({
            "format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": true},
        })),
        "prompt_cache_key": request.cache_key,
        // The implicit mark would pay to cache the newest message, which is never sent that way again.
        "prompt_cache_options": marks.then(|| json!({"mode": "explicit"})),
    });
    ("responses".into(), without_blanks(body))
}

fn push_message(input: &mut Vec<Value>, message: &PromptMessage, marks: bool) {
    let mut parts = Vec::new();
    let has_calls = message.content.iter().any(|content| content.call_id().is_some());
    for content in &message.content {
        match content {
            Content::Text(text) if message.speaker == Speaker::Assistant => input.push(json!({
                "role": "assistant",
                "content": text,
                "phase": if has_calls { "commentary" } else { "final_answer" },
            })),
            Content::Text(text) | Content::Aside(text) => parts.push(json!({
                "type": "input_text",
                "text": text,
            })),
            Content::Image { mime, data } => parts.push(json!({
                "type": "input_image",
                "image_url": data_url(mime, data),
                "detail": "high",
            })),
            Content::File { mime, name, data, .. } => parts.push(json!({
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
            Content::Opaque { data, .. } => input.push(data.clone()),
        }
    }
    if let Some(last) = parts.last_mut() {
        if marks {
            last["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
        }
        input.push(json!({"role": "user", "content": parts}));
    }
}
