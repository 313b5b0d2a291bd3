//! Ollama's own API, which unlike its compatible one can set the window.

mod request;
mod response;

use serde_json::Value;

use crate::schema::Subset;
use crate::stream::Framing;
use crate::wire::{Protocol, count, items};
use crate::{Abilities, Modality};

/// Ollama sets memory aside for the whole window, so a larger one has to be configured.
const MAX_DISCOVERED_TOKENS: u32 = 32_768;

pub(crate) const PROTOCOL: Protocol = Protocol {
    request: request::write,
    framing: Framing::JsonLines,
    read: response::read,
    subset: Subset::SomeOptional,
};

pub(crate) fn abilities(model: &Value) -> Abilities {
    let takes = |name: &str, modality| {
        items(&model["capabilities"]).any(|listed| listed == name).then_some(modality)
    };
    let input =
        [Some(Modality::Text), takes("vision", Modality::Image), takes("audio", Modality::Audio)];
    let info = &model["model_info"];
    let window = info["general.architecture"]
        .as_str()
        .and_then(|family| count(&info[format!("{family}.context_length")]));
    Abilities {
        context_tokens: window.map(|tokens| tokens.min(MAX_DISCOVERED_TOKENS)),
        input: model["capabilities"].is_array().then(|| input.into_iter().flatten().collect()),
        ..Abilities::default()
    }
}
