//! Reads a Converse stream.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, text};

const BLOCKS: [&str; 4] = ["text", "toolUse", "reasoningContent", "image"];

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let start = &event["contentBlockStart"];
    if let Some(call) = start["start"].get("toolUse") {
        draft.call(&start["contentBlockIndex"], &call["toolUseId"], &call["name"], &Value::Null);
    }
    let (index, delta) =
        (&event["contentBlockDelta"]["contentBlockIndex"], &event["contentBlockDelta"]["delta"]);
    draft.text(&delta["text"]);
    if let Some(call) = delta.get("toolUse") {
        draft.call(index, &Value::Null, &Value::Null, &call["input"]);
    }
    for (field, more) in delta["reasoningContent"].as_object().into_iter().flatten() {
        draft.extend_opaque(index, field, more);
    }
    if let Some(image) = delta["image"]["source"]["bytes"].as_str() {
        draft.file("image/png", image);
    }
    let kinds = [&start["start"], delta].into_iter().filter_map(Value::as_object).flatten();
    for (kind, _) in kinds.filter(|(kind, _)| !BLOCKS.contains(&kind.as_str())) {
        draft.unknown(kind);
    }
    if let Some(stop) = event.get("messageStop") {
        match text(&stop["stopReason"]) {
            "max_tokens" | "model_context_window_exceeded" => draft.finish = Some(Finish::Length),
            reason @ ("guardrail_intervened" | "content_filtered") => {
                (draft.finish, draft.objection) = (Some(Finish::Filtered), reason.to_owned())
            }
            reason if reason.starts_with("malformed") => {
                draft.error = Some(json!({"message": reason}))
            }
            reason => {
                if !matches!(reason, "end_turn" | "stop_sequence" | "tool_use") {
                    draft.unknown_end(reason);
                }
                draft.finish = Some(Finish::Complete);
            }
        }
    }
    let usage = &event["metadata"]["usage"];
    if let Some(uncached) = count(&usage["inputTokens"]) {
        let [written, read, cached] =
            ["outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]
                .map(|name| count(&usage[name]).unwrap_or(0));
        draft.usage = Some(
            Usage::new(uncached.saturating_add(read).saturating_add(cached), written, read)
                .with_cache_writes(cached),
        );
    }
}
