//! Lists and describes Ollama's models.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::abilities::{Abilities, Modality};
use crate::http::Request;
use crate::json::{self, Malformed};
use crate::protocols::shared::{ModelInfoApi, ModelListApi};

pub(super) const LIST: ModelListApi = ModelListApi {
    encode: || Request::get("api/tags"),
    decode: |body| {
        let tags: Tags = json::parse_body(body)?;
        let entry = |tag: Tag| (tag.name, abilities(tag.capabilities));
        Ok(tags.models.into_iter().flatten().map(entry).collect())
    },
};

pub(super) const INFO: ModelInfoApi = ModelInfoApi::Route {
    encode: |model| Request::post_json("api/show", &json!({"model": model})),
    decode: decode_info,
};

#[derive(Deserialize)]
struct Tags {
    /// The field is required, but it may be null when no model is installed.
    #[serde(deserialize_with = "Option::deserialize")]
    models: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
struct Tag {
    name: String,
    capabilities: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ShowResponse {
    capabilities: Option<Vec<String>>,
    model_info: Option<ModelInfo>,
    /// The Modelfile's parameters, one a line.
    parameters: Option<String>,
}

#[derive(Deserialize)]
struct ModelInfo {
    #[serde(rename = "general.architecture")]
    architecture: Option<String>,
    /// These keys begin with the architecture's name, as in `llama.context_length`.
    #[serde(flatten)]
    others: Map<String, Value>,
}

pub(super) fn decode_info(body: &[u8]) -> Result<Abilities, Malformed> {
    let response: ShowResponse = json::parse_body(body)?;
    let context_length = response
        .model_info
        .and_then(|mut info| info.others.remove(&format!("{}.context_length", info.architecture?)));
    let lines = response.parameters.iter().flat_map(|text| text.lines());
    let mut windows =
        lines.filter_map(|line| line.trim().strip_prefix("num_ctx")?.trim().parse().ok());
    Ok(Abilities {
        context_tokens: windows.next(),
        largest_context_tokens: json::parse(&context_length.unwrap_or_default())?,
        ..abilities(response.capabilities)
    })
}

fn abilities(capabilities: Option<Vec<String>>) -> Abilities {
    let input = capabilities.map(|capabilities| {
        let has = |name: &str| capabilities.iter().any(|listed| listed == name);
        let mut input = vec![Modality::Text];
        input.extend(has("vision").then_some(Modality::Image));
        input.extend(has("audio").then_some(Modality::Audio));
        input
    });
    Abilities { input, ..Abilities::default() }
}
