//! Embeddings.

use axum::extract::State;
use damda_core::{ModelError, Usage, tokens};
use damda_engine::Report;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Parameters, left_out, parameters};
use crate::body::{Received, base64};
use crate::caller::{Caller, EndUser};
use crate::catalog;
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::state::App;

// OpenAI's own limits.
const MAX_TEXTS: usize = 2048;
const MAX_TOKENS: u64 = 300_000;
/// Recall shares an embedded model, and gets its turn between batches.
const BATCH: usize = 32;

#[derive(Deserialize, ToSchema)]
pub(crate) struct EmbeddingRequest {
    /// Left out or `default`, the one that memory uses.
    model: Option<String>,
    input: EmbeddingInput,
    encoding_format: Option<Encoding>,
    /// Keeps this many numbers of each vector, scaled to unit length.
    #[schema(minimum = 1)]
    dimensions: Option<usize>,
    user: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

/// Tokens are those of `cl100k_base`, which all of OpenAI's embedding models use.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a text, its tokens, or a list of either")]
enum EmbeddingInput {
    Text(String),
    Texts(Vec<String>),
    Tokens(Vec<u32>),
    TokenLists(Vec<Vec<u32>>),
}

impl EmbeddingInput {
    async fn into_texts(self) -> Result<Vec<String>> {
        let lists = match self {
            Self::Text(text) => return Ok(vec![text]),
            Self::Texts(texts) => return Ok(texts),
            Self::Tokens(tokens) => vec![tokens],
            Self::TokenLists(lists) => lists,
        };
        let decode = |tokens: &Vec<u32>| {
            let bytes = tiktoken_rs::cl100k_base_singleton().decode_bytes(tokens);
            let bytes = bytes
                .map_err(|_| ApiError::invalid("input", "it has a token that cl100k_base lacks"))?;
            // A client that splits a long text by tokens may cut a character in two.
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let decoding = tokio::task::spawn_blocking(move || lists.iter().map(decode).collect());
        decoding.await.map_err(ApiError::internal)?
    }
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct EmbeddingList {
    object: &'static str,
    model: String,
    data: Vec<Embedding>,
    usage: EmbeddingUsage,
    damda: Report,
}

#[derive(Serialize, ToSchema)]
struct Embedding {
    object: &'static str,
    index: usize,
    embedding: Vector,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Vector {
    Numbers(Vec<f32>),
    /// Little-endian 32-bit floats.
    Base64(String),
}

/// An estimate.
#[derive(Serialize, ToSchema)]
struct EmbeddingUsage {
    prompt_tokens: u32,
    total_tokens: u32,
}

/// Turn texts into vectors
#[utoipa::path(post, path = "/v1/embeddings", tag = "OpenAI", params(EndUser), request_body = EmbeddingRequest,
    responses((status = 200, description = "A vector for each text", body = EmbeddingList)),
)]
pub(crate) async fn embed(
    State(app): State<App>,
    mut caller: Caller,
    Received { value: request, permit: _permit, .. }: Received<EmbeddingRequest>,
) -> Result<Json<EmbeddingList>> {
    caller.name_user(request.user.as_deref().filter(|user| !user.is_empty()))?;
    let texts = request.input.into_texts().await?;
    let others = parameters(request.others)?;
    let prompt_tokens: u64 = texts.iter().map(|text| u64::from(tokens::estimate(text))).sum();
    if !(1..=MAX_TEXTS).contains(&texts.len())
        || texts.iter().any(String::is_empty)
        || prompt_tokens > MAX_TOKENS
    {
        let problem =
            format!("give 1 to {MAX_TEXTS} texts, none empty, of {MAX_TOKENS} tokens in all");
        return Err(ApiError::invalid("input", problem));
    }
    let model = app.catalog.embedder(catalog::named(&request.model)).map_err(ApiError::no_model)?;
    let _slot = app.turn_slot(&caller.owner).await?;
    let mut vectors = Vec::new();
    let prompt_tokens = prompt_tokens as u32;
    let usage = Usage::new(prompt_tokens, 0, 0);
    let charge = app.charge(&caller, "embedding", model.name(), usage).await?;
    let embedding = async {
        for batch in texts.chunks(BATCH) {
            vectors.extend(model.embed(batch.to_vec()).await?);
        }
        Ok::<_, ModelError>(())
    };
    let outcome = embedding.await;
    let read = texts.iter().take(vectors.len()).map(|text| tokens::estimate(text)).sum();
    charge.record((read > 0).then(|| Usage::new(read, 0, 0))).await;
    outcome?;
    let mut report = app.report_of(model.name(), usage);
    report.notes.extend(catalog::stand_in(&request.model, model.name()));
    report.notes.extend(others.keys().map(|name| left_out(name)));

    let whole = vectors.first().map_or(0, Vec::len);
    match request.dimensions.filter(|&wanted| wanted != whole) {
        Some(wanted) if (1..whole).contains(&wanted) => {
            vectors.iter_mut().for_each(|vector| shorten(vector, wanted));
            report
                .notes
                .push(format!("`dimensions`: the first {wanted} of {whole} numbers were kept"));
        }
        Some(_) => {
            return Err(ApiError::invalid("dimensions", format!("it must be from 1 to {whole}")));
        }
        None => {}
    }
    let data = vectors.into_iter().enumerate().map(|(index, vector)| {
        let embedding = match request.encoding_format {
            Some(Encoding::Base64) => Vector::Base64(base64(
                &vector.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>(),
            )),
            Some(Encoding::Float) | None => Vector::Numbers(vector),
        };
        Embedding { object: "embedding", index, embedding }
    });
    let usage = EmbeddingUsage { prompt_tokens, total_tokens: prompt_tokens };
    Ok(Json(EmbeddingList {
        object: "list",
        model: model.name().into(),
        data: data.collect(),
        usage,
        damda: report,
    }))
}

fn shorten(vector: &mut Vec<f32>, numbers: usize) {
    vector.truncate(numbers);
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|number| *number /= length.max(f32::MIN_POSITIVE));
}
