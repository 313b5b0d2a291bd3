//! Lists a server's models, with whatever it says about their abilities.

use damda_core::Prices;
use serde::Deserialize;
use serde_json::Value;

use crate::abilities::{Abilities, Modality};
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
    /// Mistral gives these two.
    #[serde(default, deserialize_with = "if_readable")]
    max_context_length: Option<u32>,
    #[serde(default, deserialize_with = "if_readable")]
    capabilities: Option<Capabilities>,
    /// OpenRouter gives these two.
    #[serde(default, deserialize_with = "if_readable")]
    pricing: Option<Pricing>,
    #[serde(default, deserialize_with = "if_readable")]
    top_provider: Option<TopProvider>,
}

#[derive(Deserialize)]
struct Capabilities {
    vision: bool,
}

#[derive(Deserialize)]
struct TopProvider {
    max_completion_tokens: u32,
}

/// US dollars a token. A router among models has negative ones.
#[derive(Deserialize)]
struct Pricing {
    prompt: String,
    completion: String,
    input_cache_read: Option<String>,
    input_cache_write: Option<String>,
}

impl Pricing {
    fn prices(&self) -> Option<Prices> {
        let price = |text: &String| {
            text.parse::<f64>().ok().filter(|it| (0.0..1.0).contains(it)).map(|it| it * 1e6)
        };
        Some(Prices {
            input: price(&self.prompt)?,
            output: price(&self.completion)?,
            cached_input: self.input_cache_read.as_ref().and_then(price),
            cache_write: self.input_cache_write.as_ref().and_then(price),
            long_prompt: None,
        })
    }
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
    let context_tokens = context_tokens
        .or(model.max_model_len)
        .or(model.context_length)
        .or(model.context_window)
        .or(model.max_context_length);
    // Damda could not send a modality that it does not know, so such a name is ignored.
    let input = model.architecture.map(|architecture| {
        architecture.input_modalities.iter().filter_map(|name| json::parse(name).ok()).collect()
    });
    let input = input.or(model.capabilities.map(|Capabilities { vision }| {
        [Modality::Text].into_iter().chain(vision.then_some(Modality::Image)).collect()
    }));
    let abilities = Abilities {
        context_tokens,
        input,
        max_output_tokens: model.top_provider.map(|host| host.max_completion_tokens),
        prices: model.pricing.and_then(|pricing| pricing.prices()),
        ..Abilities::default()
    };
    (model.id, abilities)
}
