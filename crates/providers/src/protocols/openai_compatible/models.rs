//! Lists a server's models, with whatever it says about their abilities.

use serde::Deserialize;
use serde_json::Value;

use crate::abilities::Abilities;
use crate::http::Request;
use crate::json::{self, Malformed, if_readable};
use crate::protocols::shared::{ModelList, ModelListApi};

pub(crate) const LIST: ModelListApi = ModelListApi { encode: || Request::get("models"), decode };

#[derive(Deserialize)]
struct Page {
    /// The field is required, but it may be null when the server has no models.
    #[serde(deserialize_with = "Option::deserialize")]
    data: Option<Vec<Model>>,
}

/// Only `id` is standard. Another server may use the other names for something else.
#[derive(Deserialize)]
struct Model {
    id: String,
    /// llama.cpp gives the window here.
    #[serde(default, deserialize_with = "if_readable")]
    meta: Option<Meta>,
    /// vLLM gives the window here.
    #[serde(default, deserialize_with = "if_readable")]
    max_model_len: Option<u32>,
    /// OpenRouter gives the window here.
    #[serde(default, deserialize_with = "if_readable")]
    context_length: Option<u32>,
    /// Groq gives the window here.
    #[serde(default, deserialize_with = "if_readable")]
    context_window: Option<u32>,
    #[serde(default, deserialize_with = "if_readable")]
    architecture: Option<Architecture>,
}

#[derive(Deserialize)]
struct Meta {
    n_ctx: u32,
}

#[derive(Deserialize)]
struct Architecture {
    input_modalities: Vec<Value>,
}

fn decode(body: &[u8]) -> Result<ModelList, Malformed> {
    let body = json::to_value(body)?;
    // Some hosts send the list without the object around it.
    let models =
        if body.is_array() { json::parse(&body)? } else { json::parse::<Page>(&body)?.data };
    Ok(models.into_iter().flatten().map(list_entry).collect())
}

fn list_entry(model: Model) -> (String, Abilities) {
    let context_tokens = model.meta.map(|meta| meta.n_ctx);
    let context_tokens =
        context_tokens.or(model.max_model_len).or(model.context_length).or(model.context_window);
    // Damda could not send a modality that it does not know, so such a name is ignored.
    let input = model.architecture.map(|architecture| {
        architecture.input_modalities.iter().filter_map(|name| json::parse(name).ok()).collect()
    });
    (model.id, Abilities { context_tokens, input, ..Abilities::default() })
}
