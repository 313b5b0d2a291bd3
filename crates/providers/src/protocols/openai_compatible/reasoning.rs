//! Collects a model's reasoning, which each server gives in a field of its own.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::json::if_readable;
use crate::protocols::shared::ReplyBuilder;

/// All of a reply's reasoning is one opaque block, whose fields are those of a message.
const BLOCK: i64 = 0;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reasoning {
    /// DeepSeek's and llama.cpp's name.
    #[serde(deserialize_with = "if_readable")]
    reasoning_content: Option<String>,
    /// Groq's, OpenRouter's and vLLM's name.
    #[serde(deserialize_with = "if_readable")]
    reasoning: Option<String>,
    /// OpenRouter's blocks, with their signatures.
    #[serde(deserialize_with = "if_readable")]
    reasoning_details: Option<Vec<Map<String, Value>>>,
}

impl Reasoning {
    pub(super) fn decode(self, reply: &mut ReplyBuilder) {
        let texts =
            [("reasoning_content", &self.reasoning_content), ("reasoning", &self.reasoning)];
        // A server that fills several fields says the same in each.
        let mut readable = None;
        for (field, text) in texts {
            if let Some(text) = text.as_deref().filter(|text| !text.is_empty()) {
                reply.extend_opaque(BLOCK, field, text);
                readable.get_or_insert(text);
            }
        }
        reply.push_reasoning(readable.unwrap_or_default());
        for fragment in self.reasoning_details.into_iter().flatten() {
            if readable.is_none() {
                let text = fragment.get("text").or(fragment.get("summary"));
                reply.push_reasoning(text.and_then(Value::as_str).unwrap_or_default());
            }
            let Some(fields) = reply.opaque_fields(BLOCK) else { continue };
            if let Value::Array(details) =
                fields.entry("reasoning_details").or_insert(Value::Array(Vec::new()))
            {
                join(details, fragment);
            }
        }
    }
}

/// A block's text comes in fragments, and its signature after them. An encrypted block comes whole.
fn join(details: &mut Vec<Value>, fragment: Map<String, Value>) {
    let is_same_block = |last: &&mut Map<String, Value>| {
        !fragment.contains_key("data")
            && ["type", "index"].iter().all(|name| last.get(*name) == fragment.get(*name))
    };
    let Some(last) = details.last_mut().and_then(Value::as_object_mut).filter(is_same_block) else {
        return details.push(fragment.into());
    };
    for (name, value) in fragment {
        let is_text = name == "text" || name == "summary";
        match (last.entry(name).or_insert(Value::Null), value) {
            (Value::String(text), Value::String(piece)) if is_text => text.push_str(&piece),
            (_, Value::Null) => {}
            (_, value) if value == "" => {}
            (known, value) => *known = value,
        }
    }
}
