//! Decodes a Messages stream.

use std::collections::HashMap;

use damda_core::{Citation, Finish, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::json::{self, Malformed};
use crate::protocols::shared::{ReplyBuilder, ReplyError, ToolArguments, ToolCallDelta};

#[derive(Deserialize)]
struct MessageStart {
    message: StartedMessage,
}

#[derive(Deserialize)]
struct StartedMessage {
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct BlockStart {
    content_block: Value,
}

#[derive(Deserialize)]
struct BlockDelta {
    index: i64,
    delta: Value,
}

#[derive(Deserialize)]
struct BlockIndex {
    index: i64,
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

#[derive(Deserialize)]
struct ToolUse {
    id: Option<String>,
    name: String,
    input: Option<ToolArguments>,
}

#[derive(Deserialize)]
struct InputJsonDelta {
    partial_json: String,
}

#[derive(Deserialize)]
struct ThinkingDelta {
    thinking: String,
}

#[derive(Deserialize)]
struct SignatureDelta {
    signature: String,
}

#[derive(Deserialize)]
struct CitationsDelta {
    citation: CitedSource,
}

#[derive(Deserialize)]
struct CitedSource {
    url: Option<String>,
    #[serde(alias = "document_title")]
    title: Option<String>,
}

#[derive(Deserialize)]
struct MessageDelta {
    delta: Stop,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Stop {
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
struct TokenCounts {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
}

#[derive(Default)]
pub(super) struct StreamState {
    /// The open `tool_use` blocks by index, each with the input that its start event gave. That
    /// input counts only if no delta replaces it.
    open_calls: HashMap<i64, Option<ToolArguments>>,
}

impl StreamState {
    pub(super) fn decode(
        &mut self,
        event: &Value,
        reply: &mut ReplyBuilder,
    ) -> Result<(), ReplyError> {
        match json::type_of(event)?.as_str() {
            "message_start" => {
                update_usage(json::parse::<MessageStart>(event)?.message.usage, reply)
            }
            "content_block_start" => self.start_block(event, reply)?,
            "content_block_delta" => self.extend_block(json::parse(event)?, reply)?,
            "content_block_stop" => self.stop_block(json::parse(event)?, reply),
            "message_delta" => decode_message_delta(json::parse(event)?, reply)?,
            "message_stop" => reply.finish_as_announced(),
            "error" => return Err(ReplyError::Reported(event.clone())),
            "ping" => {}
            other => reply.note_unknown_part(other),
        }
        Ok(())
    }

    fn start_block(&mut self, event: &Value, reply: &mut ReplyBuilder) -> Result<(), Malformed> {
        let block = json::parse::<BlockStart>(event)?.content_block;
        match json::type_of(&block)?.as_str() {
            "text" => reply.push_text(&json::parse::<Text>(&block)?.text),
            "tool_use" => {
                let BlockIndex { index } = json::parse(event)?;
                let ToolUse { id, name, input } = json::parse(&block)?;
                self.open_calls.insert(index, input);
                let call =
                    ToolCallDelta { index: Some(index), id, name: Some(name), arguments: None };
                reply.push_tool_call(call);
            }
            // These blocks are kept as they came, because they must be sent back unchanged.
            "thinking" | "redacted_thinking" => {
                let BlockIndex { index } = json::parse(event)?;
                reply.push_reasoning(block["thinking"].as_str().unwrap_or_default());
                reply.push_opaque(Some(index), block);
            }
            other => reply.note_unknown_part(other),
        }
        Ok(())
    }

    fn extend_block(
        &mut self,
        event: BlockDelta,
        reply: &mut ReplyBuilder,
    ) -> Result<(), Malformed> {
        let BlockDelta { index, delta } = event;
        match json::type_of(&delta)?.as_str() {
            "text_delta" => reply.push_text(&json::parse::<Text>(&delta)?.text),
            // Other blocks, such as `server_tool_use`, have these deltas too, and are not calls.
            "input_json_delta" if self.open_calls.contains_key(&index) => {
                let InputJsonDelta { partial_json } = json::parse(&delta)?;
                if !partial_json.is_empty() {
                    self.open_calls.insert(index, None);
                }
                push_arguments(index, ToolArguments::Text(partial_json), reply);
            }
            "thinking_delta" => {
                let ThinkingDelta { thinking } = json::parse(&delta)?;
                reply.push_reasoning(&thinking);
                reply.extend_opaque(index, "thinking", &thinking);
            }
            "citations_delta" => {
                let CitedSource { url, title } = json::parse::<CitationsDelta>(&delta)?.citation;
                reply.push_citation(Citation { url, title, ..Citation::default() });
            }
            "signature_delta" => {
                let SignatureDelta { signature } = json::parse(&delta)?;
                reply.extend_opaque(index, "signature", &signature);
            }
            other => reply.note_unknown_part(other),
        }
        Ok(())
    }

    fn stop_block(&mut self, BlockIndex { index }: BlockIndex, reply: &mut ReplyBuilder) {
        if let Some(input) = self.open_calls.remove(&index).flatten() {
            push_arguments(index, input, reply);
        }
    }
}

fn push_arguments(index: i64, arguments: ToolArguments, reply: &mut ReplyBuilder) {
    let arguments = Some(arguments);
    reply.push_tool_call(ToolCallDelta { index: Some(index), arguments, ..Default::default() });
}

fn decode_message_delta(event: MessageDelta, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    update_usage(event.usage, reply);
    match event.delta.stop_reason.unwrap_or_default().as_str() {
        "" | "end_turn" | "stop_sequence" | "tool_use" => {}
        "max_tokens" | "model_context_window_exceeded" => {
            reply.announced_finish = Some(Finish::Length)
        }
        "refusal" => reply.announced_finish = Some(Finish::Filtered),
        "schema_enforcement_failed" => {
            return Err(ReplyError::reported("its reply was invalid for the schema"));
        }
        other => reply.note_unknown_finish(other),
    }
    Ok(())
}

/// Each count is a running total, and one that is absent keeps its earlier value. `input_tokens`
/// leaves out the tokens that were read from the cache or written to it.
fn update_usage(usage: Option<Value>, reply: &mut ReplyBuilder) {
    let Some(counts) = reply.parse_usage::<TokenCounts>(usage) else { return };
    let earlier = reply.usage.unwrap_or_default();
    let earlier_uncached = earlier
        .prompt_tokens
        .saturating_sub(earlier.cached_tokens)
        .saturating_sub(earlier.cache_write_tokens);
    let uncached = counts.input_tokens.unwrap_or(earlier_uncached);
    let cache_reads = counts.cache_read_input_tokens.unwrap_or(earlier.cached_tokens);
    let cache_writes = counts.cache_creation_input_tokens.unwrap_or(earlier.cache_write_tokens);
    let prompt = uncached.saturating_add(cache_reads).saturating_add(cache_writes);
    let completion = counts.output_tokens.unwrap_or(earlier.completion_tokens);
    reply.usage = Some(Usage::new(prompt, completion, cache_reads).with_cache_writes(cache_writes));
}
