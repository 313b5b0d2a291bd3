//! Reads a Responses stream.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, items, text};

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let (item, response) = (&event["item"], &event["response"]);
    let kind = text(&event["type"]);
    draft.has_progress |= kind.ends_with(".delta") || kind.starts_with("response.output_item.");
    match kind {
        "response.output_item.added" => draft.is_commentary = item["phase"] == "commentary",
        "response.output_text.delta" => add_text(event, &event["delta"], draft),
        "response.refusal.delta" => {
            draft.objection.push_str(text(&event["delta"]));
            draft.stop = Some(Finish::Filtered);
        }
        "response.output_item.done" => match text(&item["type"]) {
            "function_call" => {
                draft.call(&Value::Null, &item["call_id"], &item["name"], &item["arguments"])
            }
            // Without its encrypted content, an item refers to a copy that was not stored.
            "reasoning" if item["encrypted_content"].is_string() => draft.opaque(
                &Value::Null,
                json!({
                    "type": "reasoning",
                    "id": item["id"],
                    "summary": item["summary"],
                    "encrypted_content": item["encrypted_content"],
                }),
            ),
            "image_generation_call" => draft.file("image/png", text(&item["result"])),
            "reasoning" => {}
            "message" => finish_message(event, draft),
            other => draft.unknown(other),
        },
        "response.completed" | "response.incomplete" => {
            if !draft.has_text() {
                draft.text(&draft.commentary.clone().into());
            }
            let (usage, cache) = (&response["usage"], &response["usage"]["input_tokens_details"]);
            draft.usage = count(&usage["input_tokens"]).zip(count(&usage["output_tokens"])).map(
                |(input, output)| {
                    Usage::new(input, output, count(&cache["cached_tokens"]).unwrap_or(0))
                        .with_cache_writes(count(&cache["cache_write_tokens"]).unwrap_or(0))
                },
            );
            draft.finish = Some(match text(&response["incomplete_details"]["reason"]) {
                "content_filter" => Finish::Filtered,
                _ if kind == "response.incomplete" => Finish::Length,
                _ => draft.stop.unwrap_or(Finish::Complete),
            });
        }
        "response.failed" => draft.error = Some(json!({"error": response["error"]})),
        "error" => draft.error = Some(event.clone()),
        _ => {}
    }
}

/// Each message is a paragraph of its own.
fn add_text(event: &Value, piece: &Value, draft: &mut Draft) {
    let is_first = draft.begun.insert(event["output_index"].as_u64().unwrap_or(0));
    if draft.is_commentary {
        let gap = if is_first && !draft.commentary.is_empty() { "\n\n" } else { "" };
        return draft.commentary.extend([gap, text(piece)]);
    }
    if is_first && draft.has_text() {
        draft.text(&json!("\n\n"));
    }
    draft.text(piece);
}

/// Some servers send a message whole, without deltas.
fn finish_message(event: &Value, draft: &mut Draft) {
    let was_streamed = draft.begun.contains(&event["output_index"].as_u64().unwrap_or(0));
    draft.is_commentary = event["item"]["phase"] == "commentary";
    for part in items(&event["item"]["content"]) {
        match text(&part["type"]) {
            "output_text" if !was_streamed => add_text(event, &part["text"], draft),
            "output_text" | "refusal" => {}
            other => draft.unknown(other),
        }
    }
}
