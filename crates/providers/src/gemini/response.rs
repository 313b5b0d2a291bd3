//! Reads a `generateContent` reply, or one event of its stream; they have the same shape.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::wire::{count, items, text};

const OBJECTIONS: [&str; 6] =
    ["SAFETY", "RECITATION", "PROHIBITED", "BLOCKLIST", "SPII", "LANGUAGE"];

const FIELDS: [&str; 5] = ["text", "functionCall", "inlineData", "thought", "thoughtSignature"];

pub(crate) fn read(event: &Value, draft: &mut Draft) {
    let candidate = &event["candidates"][0];
    let parts = items(&candidate["content"]["parts"]);
    draft.has_progress |= parts.clone().any(|part| part["thought"] == true);
    for part in parts.filter(|part| part["thought"] != true) {
        let fields = part.as_object().into_iter().flatten();
        for (kind, _) in fields.filter(|(kind, _)| !FIELDS.contains(&kind.as_str())) {
            draft.unknown(kind);
        }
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
