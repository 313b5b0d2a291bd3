//! Embeds texts through `/embeddings`.

use serde::Deserialize;
use serde_json::json;

use crate::http::Request;
use crate::json::{self, Malformed};
use crate::protocols::shared::EmbeddingApi;

pub(crate) const API: EmbeddingApi = EmbeddingApi { encode, decode };

#[derive(Deserialize)]
struct Response {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    /// Some servers leave the index out, and keep the order of the input.
    index: Option<u64>,
    embedding: Vec<f32>,
}

fn encode(model: &str, texts: &[String]) -> Request {
    let body = json!({"model": model, "input": texts, "encoding_format": "float"});
    Request::post_json("embeddings", &body)
}

fn decode(body: &[u8]) -> Result<Vec<Vec<f32>>, Malformed> {
    let mut entries = json::parse_body::<Response>(body)?.data;
    entries.sort_by_key(|entry| entry.index);
    Ok(entries.into_iter().map(|entry| entry.embedding).collect())
}
