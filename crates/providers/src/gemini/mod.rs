//! Gemini's `generateContent`.

mod request;
mod response;

use serde_json::Value;

pub(crate) use response::read;

use crate::Abilities;
use crate::schema::Subset;
use crate::stream::Framing;
use crate::wire::{Protocol, count, escaped};

pub(crate) const PROTOCOL: Protocol = Protocol {
    request: request::write,
    framing: Framing::ServerSentEvents,
    read,
    subset: Subset::SomeOptional,
};

pub(crate) fn path(model: &str) -> String {
    format!("v1beta/models/{}", escaped(model.trim_start_matches("models/")))
}

pub(crate) fn abilities(model: &Value) -> Abilities {
    Abilities {
        context_tokens: count(&model["inputTokenLimit"]),
        max_output_tokens: count(&model["outputTokenLimit"]),
        ..Abilities::default()
    }
}
