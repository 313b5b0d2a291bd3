//! Reads a Chat Completions answer, streamed or whole.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::stream::DONE;
use crate::wire::{count, items, text};

/// Numbers the reasoning's block apart from any tool call's.
const REASONING: u64 = u64::MAX;
const WHOLE_ENDS: [&str; 6] =
    ["stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"];

pub(crate) fn read(event: &Value, draft: &mut Draft) {
    let choice = &event["choices"][0];
    let said = choice.get("delta").unwrap_or(&choice["message"]);
    if !text(&said["reasoning_content"]).is_empty() {
        draft.extend_opaque(&json!(REASONING), "reasoning_content", &said["reasoning_content"]);
    }
    draft.has_progress |= !text(&said["reasoning"]).is_empty();
    match &said["content"] {
        Value::Array(chunks) => chunks.iter().for_each(|chunk| read_chunk(chunk, draft)),
        words => draft.text(words),
    }
    if !text(&said["refusal"]).is_empty() {
        draft.objection.push_str(text(&said["refusal"]));
        draft.stop = Some(Finish::Filtered);
    }
    for call in items(&said["tool_calls"]) {
        draft.call(
            &call["index"],
            &call["id"],
            &call["function"]["name"],
            &call["function"]["arguments"],
        );
    }
    items(&said["images"]).for_each(|image| read_image(image, draft));
    if said["function_call"].is_object() {
        draft.unknown("function_call");
    }
    if choice["delta"]["audio"].is_object() {
        draft.unknown("audio");
    }
    if let Some(sound) = choice["message"]["audio"]["data"].as_str() {
        draft.text(&said["audio"]["transcript"]);
        draft.file("audio/wav", sound);
    }
    let usual = draft.stop.unwrap_or(Finish::Complete);
    match text(&choice["finish_reason"]) {
        "" if event == DONE => draft.finish = draft.finish.or(Some(usual)),
        "" => {}
        "length" | "model_length" | "max_tokens" => draft.finish = Some(Finish::Length),
        "content_filter" => draft.finish = Some(Finish::Filtered),
        "error" => draft.error = Some(choice.clone()),
        reason => {
            if !WHOLE_ENDS.contains(&reason) {
                draft.unknown_end(reason);
            }
            draft.finish = Some(usual);
        }
    }
    let (usage, cache) = (&event["usage"], &event["usage"]["prompt_tokens_details"]);
    if let Some((prompt, completion)) =
        count(&usage["prompt_tokens"]).zip(count(&usage["completion_tokens"]))
    {
        let (read, written) = (count(&cache["cached_tokens"]), count(&cache["cache_write_tokens"]));
        draft.usage = Some(
            Usage::new(prompt, completion, read.unwrap_or(0))
                .with_cache_writes(written.unwrap_or(0)),
        );
    }
}

/// Mistral and others may send the content as a list of typed chunks.
fn read_chunk(chunk: &Value, draft: &mut Draft) {
    match text(&chunk["type"]) {
        _ if chunk.is_string() => draft.text(chunk),
        "text" => draft.text(&chunk["text"]),
        "thinking" => draft.has_progress = true,
        "image_url" => read_image(chunk, draft),
        other => draft.unknown(other),
    }
}

fn read_image(image: &Value, draft: &mut Draft) {
    let url = image["image_url"].as_str().unwrap_or_else(|| text(&image["image_url"]["url"]));
    match url.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
        Some((mime, data)) => draft.file(mime, data),
        None => draft.unknown("image_url"),
    }
}
