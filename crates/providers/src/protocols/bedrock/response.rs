//! Decodes a ConverseStream reply.
//!
//! AWS writes a union as an object with one member. The `unknown` fields below collect the members
//! that Damda does not know, so that they can be named in a note.

use std::collections::BTreeMap;

use damda_core::{Finish, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::json;
use crate::protocols::shared::{ReplyBuilder, ReplyError, ToolArguments, ToolCallDelta};

type UnknownMembers = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    content_block_start: Option<BlockStart>,
    content_block_delta: Option<BlockDelta>,
    message_stop: Option<MessageStop>,
    metadata: Option<Metadata>,
    #[serde(rename = "messageStart")]
    _message_start: Option<IgnoredAny>,
    #[serde(rename = "contentBlockStop")]
    _content_block_stop: Option<IgnoredAny>,
    #[serde(flatten)]
    unknown: UnknownMembers,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockStart {
    content_block_index: i64,
    start: Start,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    tool_use: Option<ToolUseStart>,
    /// This holds only the picture's format, which the engine detects from its bytes.
    #[serde(rename = "image")]
    _image: Option<IgnoredAny>,
    #[serde(flatten)]
    unknown: UnknownMembers,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolUseStart {
    tool_use_id: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockDelta {
    content_block_index: i64,
    delta: Delta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Delta {
    text: Option<String>,
    tool_use: Option<ToolUseDelta>,
    reasoning_content: Option<Reasoning>,
    image: Option<ImageDelta>,
    #[serde(flatten)]
    unknown: UnknownMembers,
}

#[derive(Deserialize)]
struct ToolUseDelta {
    input: ToolArguments,
}

/// A fragment of reasoning. The joined fragments are stored in this shape too.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reasoning {
    pub(super) text: Option<String>,
    pub(super) signature: Option<String>,
    pub(super) redacted_content: Option<String>,
    #[serde(flatten)]
    unknown: UnknownMembers,
}

#[derive(Deserialize)]
struct ImageDelta {
    source: Option<ImageSource>,
}

#[derive(Deserialize)]
struct ImageSource {
    bytes: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessageStop {
    stop_reason: String,
}

#[derive(Deserialize)]
struct Metadata {
    usage: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenCounts {
    input_tokens: u32,
    output_tokens: u32,
    cache_read_input_tokens: Option<u32>,
    cache_write_input_tokens: Option<u32>,
}

pub(super) fn decode(event: &Value, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    let event: Event = json::parse(event)?;
    note_unknown(&event.unknown, reply);
    if let Some(start) = event.content_block_start {
        start_block(start, reply);
    }
    if let Some(delta) = event.content_block_delta {
        extend_block(delta, reply);
    }
    if let Some(stop) = event.message_stop {
        decode_stop_reason(stop.stop_reason, reply)?;
    }
    let usage = event.metadata.and_then(|metadata| metadata.usage);
    if let Some(counts) = reply.parse_usage::<TokenCounts>(usage) {
        // `inputTokens` leaves out the tokens that were read from the cache or written to it.
        let cache_reads = counts.cache_read_input_tokens.unwrap_or(0);
        let cache_writes = counts.cache_write_input_tokens.unwrap_or(0);
        let prompt = counts.input_tokens.saturating_add(cache_reads).saturating_add(cache_writes);
        let usage = Usage::new(prompt, counts.output_tokens, cache_reads);
        reply.usage = Some(usage.with_cache_writes(cache_writes));
    }
    Ok(())
}

fn note_unknown(members: &UnknownMembers, reply: &mut ReplyBuilder) {
    for name in members.keys() {
        reply.note_unknown_part(name);
    }
}

fn start_block(event: BlockStart, reply: &mut ReplyBuilder) {
    note_unknown(&event.start.unknown, reply);
    if let Some(call) = event.start.tool_use {
        reply.push_tool_call(ToolCallDelta {
            index: Some(event.content_block_index),
            id: Some(call.tool_use_id),
            name: Some(call.name),
            arguments: None,
        });
    }
}

fn extend_block(event: BlockDelta, reply: &mut ReplyBuilder) {
    let BlockDelta { content_block_index: index, delta } = event;
    note_unknown(&delta.unknown, reply);
    reply.push_text(&delta.text.unwrap_or_default());
    if let Some(call) = delta.tool_use {
        let arguments = Some(call.input);
        reply.push_tool_call(ToolCallDelta { index: Some(index), arguments, ..Default::default() });
    }
    if let Some(reasoning) = delta.reasoning_content {
        note_unknown(&reasoning.unknown, reply);
        reply.push_reasoning(reasoning.text.as_deref().unwrap_or_default());
        let pieces = [
            ("text", reasoning.text),
            ("signature", reasoning.signature),
            ("redactedContent", reasoning.redacted_content),
        ];
        for (field, piece) in pieces {
            if let Some(piece) = piece {
                reply.extend_opaque(index, field, &piece);
            }
        }
    }
    if let Some(image) = delta.image {
        match image.source.and_then(|source| source.bytes) {
            Some(encoded) => reply.push_base64_file("image/png", &encoded),
            // The delta holds an error or a location in S3.
            None => reply.note_unknown_part("image"),
        }
    }
}

fn decode_stop_reason(reason: String, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    reply.finish = Some(match reason.as_str() {
        "end_turn" | "stop_sequence" | "tool_use" => Finish::Complete,
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "guardrail_intervened" | "content_filtered" => {
            reply.refusal = reason;
            Finish::Filtered
        }
        other if other.starts_with("malformed") => return Err(ReplyError::reported(other)),
        other => {
            reply.note_unknown_finish(other);
            Finish::Complete
        }
    });
    Ok(())
}
