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
