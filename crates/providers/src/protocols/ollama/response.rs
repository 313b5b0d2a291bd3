//! Decodes an `/api/chat` stream.

use damda_core::{Finish, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::json;
use crate::protocols::shared::{ReplyBuilder, ReplyError, ToolArguments, ToolCallDelta};

#[derive(Deserialize)]
struct Chunk {
    message: Option<Message>,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u32>,
    prompt_eval_cached_count: Option<u32>,
    eval_count: Option<u32>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    thinking: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
    images: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<ToolArguments>,
}

pub(super) fn decode(event: &Value, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    let chunk: Chunk = json::parse(event)?;
    if let Some(message) = chunk.message {
        decode_message(message, reply);
    }
    if !chunk.done {
        return Ok(());
    }
    reply.finish = Some(match chunk.done_reason.unwrap_or_default().as_str() {
        "" | "stop" => Finish::Complete,
        "length" => Finish::Length,
        other => {
            reply.note_unknown_finish(other);
            Finish::Complete
        }
    });
    if let Some((prompt, completion)) = chunk.prompt_eval_count.zip(chunk.eval_count) {
        let cached = chunk.prompt_eval_cached_count.unwrap_or(0);
        reply.usage = Some(Usage::new(prompt, completion, cached));
    }
    Ok(())
}

fn decode_message(message: Message, reply: &mut ReplyBuilder) {
    if let Some(thinking) = message.thinking.filter(|thinking| !thinking.is_empty()) {
        reply.push_reasoning(&thinking);
        reply.extend_opaque(0, "thinking", &thinking);
    }
    reply.push_text(&message.content.unwrap_or_default());
    for ToolCall { id, function } in message.tool_calls.unwrap_or_default() {
        let Function { name, arguments } = function;
        reply.push_tool_call(ToolCallDelta { index: None, id, name: Some(name), arguments });
    }
    for image in message.images.unwrap_or_default() {
        reply.push_base64_file("image/png", &image);
    }
}
