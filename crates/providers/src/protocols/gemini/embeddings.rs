//! Embeds texts through `batchEmbedContents`.

use serde::Deserialize;
use serde_json::json;

use super::models;
use crate::http::Request;
use crate::json::{self, Malformed};
use crate::protocols::shared::EmbeddingApi;

pub(super) const API: EmbeddingApi = EmbeddingApi { encode, decode };

#[derive(Deserialize)]
struct Response {
    embeddings: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    values: Vec<f32>,
}

fn encode(model: &str, texts: &[String]) -> Request {
    let name = format!("models/{}", models::bare_name(model));
    let requests =
        texts.iter().map(|text| json!({"model": name, "content": {"parts": [{"text": text}]}}));
    let path = format!("{}:batchEmbedContents", models::path(model));
    Request::post_json(&path, &json!({"requests": requests.collect::<Vec<_>>()}))
}

fn decode(body: &[u8]) -> Result<Vec<Vec<f32>>, Malformed> {
    let response: Response = json::parse_body(body)?;
    Ok(response.embeddings.into_iter().map(|embedding| embedding.values).collect())
}
