//! Names, lists and describes Gemini's models.

use serde::Deserialize;

use crate::abilities::Abilities;
use crate::http::{Request, percent_encode};
use crate::json;
use crate::protocols::shared::{ModelInfoApi, ModelListApi};

pub(super) const LIST: ModelListApi = ModelListApi {
    encode: || Request::get("v1beta/models?pageSize=1000"),
    decode: |body| {
        let page: Page = json::parse_body(body)?;
        let entry = |model: &Model| (bare_name(&model.name).to_owned(), model.abilities());
        Ok(page.models.iter().map(entry).collect())
    },
};

pub(super) const INFO: ModelInfoApi = ModelInfoApi::Route {
    encode: |model| Request::get(&path(model)),
    decode: |body| Ok(json::parse_body::<Model>(body)?.abilities()),
};

/// Google's own names begin with `models/`, and people may write a name with or without it.
pub(super) fn bare_name(model: &str) -> &str {
    model.trim_start_matches("models/")
}

pub(super) fn path(model: &str) -> String {
    format!("v1beta/models/{}", percent_encode(bare_name(model)))
}

#[derive(Deserialize)]
struct Page {
    /// Google leaves out a list that is empty.
    #[serde(default)]
    models: Vec<Model>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    name: String,
    input_token_limit: Option<u32>,
    output_token_limit: Option<u32>,
}

impl Model {
    fn abilities(&self) -> Abilities {
        Abilities {
            context_tokens: self.input_token_limit,
            max_output_tokens: self.output_token_limit,
            ..Abilities::default()
        }
    }
}
