//! Reads a Responses stream.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, text};

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let (item, response) = (&event["item"], &event["response"]);
    match text(&event["type"]) {
        "response.output_text.delta" => draft.text(&event["delta"]),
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
            _ => {}
        },
        kind @ ("response.completed" | "response.incomplete") => {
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
