//! Reads a `generateContent` reply, or one event of its stream; they have the same shape.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, items, text};

const OBJECTIONS: [&str; 6] =
    ["SAFETY", "RECITATION", "PROHIBITED", "BLOCKLIST", "SPII", "LANGUAGE"];

pub(crate) fn read(event: &Value, draft: &mut Draft) {
    let candidate = &event["candidates"][0];
    for part in items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true) {
        draft.text(&part["text"]);
        if let Some(call) = part.get("functionCall") {
            draft.call(&Value::Null, &call["id"], &call["name"], &call["args"]);
        }
        if let Some(file) = part.get("inlineData") {
            draft.file(text(&file["mimeType"]), text(&file["data"]));
        }
        if let Some(signature) = part.get("thoughtSignature") {
            draft.opaque(&Value::Null, json!({"thoughtSignature": signature}));
        }
    }
    let usage = &event["usageMetadata"];
    if let Some(prompt) = count(&usage["promptTokenCount"]) {
        let number = |name: &str| count(&usage[name]).unwrap_or(0);
        let written = number("candidatesTokenCount").saturating_add(number("thoughtsTokenCount"));
        draft.usage = Some(Usage::new(prompt, written, number("cachedContentTokenCount")));
    }
    let blocked = event["promptFeedback"]["blockReason"].as_str();
    match blocked.unwrap_or(text(&candidate["finishReason"])) {
        "" => {}
        "STOP" | "NO_IMAGE" => draft.finish = Some(Finish::Complete),
        "MAX_TOKENS" | "CONTINUATION" => draft.finish = Some(Finish::Length),
        reason if blocked.is_some() || OBJECTIONS.iter().any(|word| reason.contains(word)) => {
            (draft.finish, draft.objection) = (Some(Finish::Filtered), reason.to_owned());
        }
        reason => draft.error = Some(json!({"message": reason})),
    }
}
