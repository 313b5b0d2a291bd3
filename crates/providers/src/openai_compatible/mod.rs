//! OpenAI's Chat Completions protocol, as llama.cpp, vLLM and many hosts serve it.

mod request;
mod response;

use serde_json::Value;

pub(crate) use request::{USUAL_VOICE, pdf_name, tools};
pub(crate) use response::read;

use crate::Abilities;
use crate::schema::Subset;
use crate::stream::Framing;
use crate::wire::{Protocol, count, items};

pub(crate) const PROTOCOL: Protocol = Protocol {
    request: request::write,
    framing: Framing::ServerSentEvents,
    read,
    subset: Subset::AllRequired,
};
pub(crate) const OPENAI_AUDIO: Protocol =
    Protocol { request: request::write_for_audio, ..PROTOCOL };

pub(crate) fn abilities(model: &Value) -> Abilities {
    // As llama.cpp, vLLM, OpenRouter and Groq name it.
    let windows = [
        &model["meta"]["n_ctx"],
        &model["max_model_len"],
        &model["context_length"],
        &model["context_window"],
    ];
    let input = &model["architecture"]["input_modalities"];
    let known = items(input).filter_map(|name| serde_json::from_value(name.clone()).ok());
    Abilities {
        context_tokens: windows.into_iter().find_map(count),
        input: input.is_array().then(|| known.collect()),
        ..Abilities::default()
    }
}
