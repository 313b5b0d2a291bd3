//! Hosted embeddings.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::{Embedder, ModelError};
use serde_json::{Value, json};

use crate::wire::items;
use crate::{Provider, ProviderKind, gemini};

/// Gemini takes 100 texts a request, and some compatible servers only 32.
const BATCH: usize = 32;

struct Hosted {
    provider: Provider,
    model: String,
    name: String,
}

impl Provider {
    /// One of its embedding models.
    pub fn embedder(&self, model: &str) -> Result<Arc<dyn Embedder>, ModelError> {
        if matches!(
            self.kind(),
            ProviderKind::Anthropic | ProviderKind::Bedrock | ProviderKind::Deepgram
        ) {
            return Err(self.lacks(
                "embed",
                "name a model of openai, gemini, ollama, a compatible server or local",
            ));
        }
        Ok(Arc::new(Hosted {
            provider: self.clone(),
            model: model.to_owned(),
            name: self.name_of(model),
        }))
    }
}

impl Hosted {
    async fn batch(&self, texts: &[String]) -> Result<Vec<Value>, ModelError> {
        let (provider, model) = (&self.provider, self.model.as_str());
        Ok(match provider.kind() {
            ProviderKind::Gemini => {
                let name = format!("models/{}", model.trim_start_matches("models/"));
                let requests: Vec<_> = texts
                    .iter()
                    .map(|text| json!({"model": name, "content": {"parts": [{"text": text}]}}))
                    .collect();
                let reply = provider
                    .exchange(
                        &format!("{}:batchEmbedContents", gemini::path(model)),
                        &json!({"requests": requests}),
                        model,
                    )
                    .await?;
                items(&reply["embeddings"]).map(|entry| entry["values"].clone()).collect()
            }
            ProviderKind::Ollama => items(
                &provider
                    .exchange("api/embed", &json!({"model": model, "input": texts}), model)
                    .await?["embeddings"],
            )
            .cloned()
            .collect(),
            _ => {
                let reply = provider
                    .exchange(
                        "embeddings",
                        &json!({"model": model, "input": texts, "encoding_format": "float"}),
                        model,
                    )
                    .await?;
                let mut entries: Vec<_> = items(&reply["data"]).collect();
                entries.sort_by_key(|entry| entry["index"].as_u64());
                entries.into_iter().map(|entry| entry["embedding"].clone()).collect()
            }
        })
    }
}

#[async_trait]
impl Embedder for Hosted {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors: Vec<Vec<f32>> = Vec::new();
        for batch in texts.chunks(BATCH) {
            for vector in self.batch(batch).await? {
                vectors.push(serde_json::from_value(vector).map_err(|_| self.provider.garbled())?);
            }
        }
        let is_whole = vectors.len() == texts.len()
            && vectors.iter().all(|vector| !vector.is_empty() && vector.len() == vectors[0].len());
        if is_whole { Ok(vectors) } else { Err(self.provider.garbled()) }
    }
}
