//! Embeds texts through `/api/embed`.

use serde::Deserialize;
use serde_json::json;

use crate::http::Request;
use crate::json;
use crate::protocols::shared::EmbeddingApi;

pub(super) const API: EmbeddingApi = EmbeddingApi {
    encode: |model, texts| {
        Request::post_json("api/embed", &json!({"model": model, "input": texts}))
    },
    decode: |body| Ok(json::parse_body::<Response>(body)?.embeddings),
};

#[derive(Deserialize)]
struct Response {
    embeddings: Vec<Vec<f32>>,
}
