//! Reads a Messages stream.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, text};

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let (index, block, delta) = (&event["index"], &event["content_block"], &event["delta"]);
    match (text(&event["type"]), text(&block["type"]), text(&delta["type"])) {
        ("message_start", ..) => add_usage(&event["message"]["usage"], draft),
        (_, "text", _) => draft.text(&block["text"]),
        (_, "tool_use", _) => draft.call(index, &block["id"], &block["name"], &Value::Null),
        (_, "thinking" | "redacted_thinking", _) => draft.opaque(index, block.clone()),
        (.., "text_delta") => draft.text(&delta["text"]),
        (.., "input_json_delta") => {
            draft.call(index, &Value::Null, &Value::Null, &delta["partial_json"])
        }
        (.., "thinking_delta") => draft.extend_opaque(index, "thinking", &delta["thinking"]),
        (.., "signature_delta") => draft.extend_opaque(index, "signature", &delta["signature"]),
        ("message_delta", ..) => {
            add_usage(&event["usage"], draft);
            match text(&delta["stop_reason"]) {
                "max_tokens" | "model_context_window_exceeded" => draft.stop = Some(Finish::Length),
                "refusal" => draft.stop = Some(Finish::Filtered),
                "schema_enforcement_failed" => {
                    draft.error = Some(json!({"message": "its reply was invalid for the schema"}))
                }
                "" | "end_turn" | "stop_sequence" | "tool_use" => {}
                other => draft.unknown_end(other),
            }
        }
        ("message_stop", ..) => draft.finish = Some(draft.stop.unwrap_or(Finish::Complete)),
        ("" | "ping" | "content_block_stop" | "error", ..) => {}
        ("content_block_start", kind, _) | ("content_block_delta", _, kind) | (kind, ..) => {
            draft.unknown(kind)
        }
    }
}

/// Counts are running totals, and the input's leaves out what the cache read or wrote.
fn add_usage(usage: &Value, draft: &mut Draft) {
    let known = draft.usage.unwrap_or_default();
    let number = |name: &str, so_far: u32| count(&usage[name]).unwrap_or(so_far);
    let uncached = known
        .prompt_tokens
        .saturating_sub(known.cached_tokens)
        .saturating_sub(known.cache_write_tokens);
    let (read, written) = (
        number("cache_read_input_tokens", known.cached_tokens),
        number("cache_creation_input_tokens", known.cache_write_tokens),
    );
    let prompt = number("input_tokens", uncached).saturating_add(read).saturating_add(written);
    if usage.is_object() {
        draft.usage = Some(
            Usage::new(prompt, number("output_tokens", known.completion_tokens), read)
                .with_cache_writes(written),
        );
    }
}
