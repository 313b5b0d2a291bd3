//! What a chat protocol supplies, and the small helpers that they all use.

use base64::prelude::{BASE64_STANDARD, Engine};
use damda_core::{ChatRequest, Speaker};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::Abilities;
use crate::draft::Draft;
use crate::schema::Subset;
use crate::stream::Framing;

/// A chat protocol. It only translates.
pub(crate) struct Protocol {
    /// The path and the body.
    pub(crate) request: fn(&Call<'_>) -> (String, Value),
    pub(crate) framing: Framing,
    /// Adds one event to the reply.
    pub(crate) read: fn(&Value, &mut Draft),
    pub(crate) subset: Subset,
}

/// A request that has been through [`prepare`](crate::prompt::prepare).
pub(crate) struct Call<'a> {
    pub(crate) model: &'a str,
    pub(crate) abilities: &'a Abilities,
    pub(crate) request: &'a ChatRequest,
}

impl Call<'_> {
    /// Whether the prompt up to and including message `at` should be cached. The newest message
    /// holds what changes each turn, unless it only continues a tool loop.
    pub(crate) fn caches_at(&self, at: usize) -> bool {
        let (last, in_loop) = (self.request.messages.len() - 1, self.request.in_tool_loop());
        self.marks_cache() && at + usize::from(!in_loop) == last
    }

    pub(crate) fn marks_cache(&self) -> bool {
        self.request.cache_key.is_some() && self.abilities.cache_marks == Some(true)
    }

    /// For providers that insist on a limit, or have a low one of their own.
    pub(crate) fn max_tokens(&self) -> Option<u32> {
        let most = self.abilities.max_output_tokens;
        let wanted = self.request.max_output_tokens.or(most.map(|most| most.min(16_000)))?;
        Some(wanted.min(most.unwrap_or(wanted)))
    }
}

pub(crate) fn role(speaker: Speaker) -> &'static str {
    if speaker == Speaker::User { "user" } else { "assistant" }
}

pub(crate) fn base64(data: &[u8]) -> String {
    BASE64_STANDARD.encode(data)
}

pub(crate) fn data_url(mime: &str, data: &[u8]) -> String {
    format!("data:{mime};base64,{}", base64(data))
}

/// A name as one segment of a path, or one value of a query.
pub(crate) fn escaped(name: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(name, RESERVED).to_string()
}

/// A tool call's arguments, for protocols that take only an object.
pub(crate) fn object(arguments: &str) -> Value {
    match serde_json::from_str(arguments) {
        Ok(Value::Object(fields)) => fields.into(),
        _ if arguments.trim().is_empty() => json!({}),
        _ => json!({"arguments": arguments}),
    }
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// Leaves out the top-level fields that are null or empty, which providers tend to refuse.
pub(crate) fn without_blanks(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| {
            !value.is_null() && *value != json!([]) && *value != json!({}) && value != ""
        });
    }
    body
}
