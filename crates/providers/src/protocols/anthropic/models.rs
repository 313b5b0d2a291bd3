//! Lists and describes Anthropic's models.

use serde::Deserialize;

use super::version;
use crate::abilities::{Abilities, Modality};
use crate::http::{Request, percent_encode};
use crate::json;
use crate::protocols::shared::{ModelInfoApi, ModelListApi};

pub(super) const LIST: ModelListApi = ModelListApi {
    encode: || get("v1/models?limit=1000"),
    decode: |body| {
        let page: Page = json::parse_body(body)?;
        Ok(page.data.iter().map(|model| (model.id.clone(), model.abilities())).collect())
    },
};

pub(super) const INFO: ModelInfoApi = ModelInfoApi::Route {
    encode: |model| get(&format!("v1/models/{}", percent_encode(model))),
    decode: |body| Ok(json::parse_body::<Model>(body)?.abilities()),
};

fn get(path: &str) -> Request {
    Request::get(path).with_header(version::HEADER, version::CURRENT)
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    id: String,
    max_input_tokens: Option<u32>,
    max_tokens: Option<u32>,
    capabilities: Option<Capabilities>,
}

#[derive(Deserialize)]
struct Capabilities {
    image_input: Support,
    pdf_input: Support,
}

#[derive(Deserialize)]
struct Support {
    supported: bool,
}

impl Model {
    fn abilities(&self) -> Abilities {
        let input = self.capabilities.as_ref().map(|capabilities| {
            let mut input = vec![Modality::Text];
            input.extend(capabilities.image_input.supported.then_some(Modality::Image));
            input.extend(capabilities.pdf_input.supported.then_some(Modality::Pdf));
            input
        });
        Abilities {
            context_tokens: self.max_input_tokens,
            max_output_tokens: self.max_tokens,
            input,
            ..Abilities::default()
        }
    }
}
