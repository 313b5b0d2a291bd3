//! Reads an `/api/chat` stream.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, items, text};

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let message = &event["message"];
    if !text(&message["thinking"]).is_empty() {
        draft.extend_opaque(&json!(0), "thinking", &message["thinking"]);
    }
    draft.text(&message["content"]);
    for call in items(&message["tool_calls"]) {
        draft.call(
            &Value::Null,
            &call["id"],
            &call["function"]["name"],
            &call["function"]["arguments"],
        );
    }
    items(&message["images"]).for_each(|image| draft.file("image/png", text(image)));
    if event["done"] == true {
        if !matches!(text(&event["done_reason"]), "" | "stop" | "length") {
            draft.unknown_end(text(&event["done_reason"]));
        }
        draft.finish =
            Some(if event["done_reason"] == "length" { Finish::Length } else { Finish::Complete });
        let cached = count(&event["prompt_eval_cached_count"]).unwrap_or(0);
        draft.usage = count(&event["prompt_eval_count"])
            .zip(count(&event["eval_count"]))
            .map(|(prompt, written)| Usage::new(prompt, written, cached));
    }
}
