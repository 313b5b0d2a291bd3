//! Anthropic's Messages API.

mod request;
mod response;

use serde_json::Value;

use crate::schema::Subset;
use crate::stream::Framing;
use crate::wire::{Protocol, count};
use crate::{Abilities, Modality};

/// The current version refuses the sampling parameters, whatever the model.
pub(crate) fn version(has_sampling: bool) -> &'static str {
    if has_sampling { "2023-06-01" } else { "2026-10-21" }
}

pub(crate) const PROTOCOL: Protocol = Protocol {
    request: request::write,
    framing: Framing::ServerSentEvents,
    read: response::read,
    subset: Subset::SomeOptional,
};

pub(crate) fn abilities(model: &Value) -> Abilities {
    let takes = |name: &str, modality| {
        (model["capabilities"][name]["supported"] == true).then_some(modality)
    };
    let input = [
        Some(Modality::Text),
        takes("image_input", Modality::Image),
        takes("pdf_input", Modality::Pdf),
    ];
    Abilities {
        context_tokens: count(&model["max_input_tokens"]),
        max_output_tokens: count(&model["max_tokens"]),
        input: model["capabilities"].is_object().then(|| input.into_iter().flatten().collect()),
        ..Abilities::default()
    }
}
