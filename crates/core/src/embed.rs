//! Models that turn text into vectors.

use async_trait::async_trait;

use crate::ModelError;

/// Text to vectors whose direction stands for its meaning.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// Names the model. Vectors made under different names are never compared.
    fn name(&self) -> &str;

    /// One vector for each text, all of one length.
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError>;
}

/// Judges how well texts answer a query, by reading each together with it.
#[async_trait]
pub trait Reranker: Send + Sync {
    /// One logit for each text; higher is better.
    async fn rerank(&self, query: String, texts: Vec<String>) -> Result<Vec<f32>, ModelError>;
}
