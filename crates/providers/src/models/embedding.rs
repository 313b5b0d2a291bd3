//! An embedding model on any provider.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::{Embedder, ModelError};

use crate::http::Endpoint;
use crate::json::Malformed;
use crate::protocols::{self, EmbeddingApi};

/// Gemini takes 100 texts in a request, and some compatible servers take only 32.
const BATCH_SIZE: usize = 32;

pub(crate) struct HostedEmbedder {
    endpoint: Arc<Endpoint>,
    api: EmbeddingApi,
    model: String,
    qualified_name: String,
}

impl HostedEmbedder {
    pub(crate) fn new(endpoint: Arc<Endpoint>, model: &str) -> Result<Self, ModelError> {
        let Some(api) = protocols::for_kind(endpoint.kind()).embeddings() else {
            let remedy = "name a model of openai, gemini, ollama, a compatible server or local";
            return Err(endpoint.messages().unsupported("embed", remedy));
        };
        let qualified_name = endpoint.settings().qualified_name(model);
        Ok(Self { endpoint, api, model: model.to_owned(), qualified_name })
    }
}

#[async_trait]
impl Embedder for HostedEmbedder {
    fn name(&self) -> &str {
        &self.qualified_name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        let malformed = |problem| self.endpoint.messages().malformed(problem);
        let mut vectors = Vec::new();
        for batch in texts.chunks(BATCH_SIZE) {
            let request = (self.api.encode)(&self.model, batch);
            let body = self.endpoint.fetch(&request, &self.model).await?;
            vectors.extend((self.api.decode)(&body).map_err(malformed)?);
        }
        if vectors.len() != texts.len() {
            let problem = format!("it sent {} vectors for {} texts", vectors.len(), texts.len());
            return Err(malformed(Malformed(problem)));
        }
        if vectors.iter().any(|vector| vector.is_empty() || vector.len() != vectors[0].len()) {
            return Err(malformed(Malformed::new("its vectors are empty or differ in length")));
        }
        Ok(vectors)
    }
}
