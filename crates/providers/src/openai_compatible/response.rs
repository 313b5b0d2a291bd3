//! Reads a Chat Completions answer, streamed or whole.

use damda_core::{Finish, Usage};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::stream::DONE;
use crate::wire::{count, items, text};

/// Numbers the reasoning's block apart from any tool call's.
const REASONING: u64 = u64::MAX;

pub(crate) fn read(event: &Value, draft: &mut Draft) {
    let choice = &event["choices"][0];
    let said = choice.get("delta").unwrap_or(&choice["message"]);
    if !text(&said["reasoning_content"]).is_empty() {
        draft.extend_opaque(&json!(REASONING), "reasoning_content", &said["reasoning_content"]);
    }
    draft.text(&said["content"]);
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
    let images = items(&said["images"]).filter_map(|image| {
        text(&image["image_url"]["url"]).strip_prefix("data:")?.split_once(";base64,")
    });
    images.for_each(|(mime, data)| draft.file(mime, data));
    if let Some(sound) = choice["message"]["audio"]["data"].as_str() {
        draft.text(&said["audio"]["transcript"]);
        draft.file("audio/wav", sound);
    }
    let usual = draft.stop.unwrap_or(Finish::Complete);
    match text(&choice["finish_reason"]) {
        "" if event == DONE => draft.finish = draft.finish.or(Some(usual)),
        "" => {}
        "length" => draft.finish = Some(Finish::Length),
        "content_filter" => draft.finish = Some(Finish::Filtered),
        "error" => draft.error = Some(choice.clone()),
        _ => draft.finish = Some(usual),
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
