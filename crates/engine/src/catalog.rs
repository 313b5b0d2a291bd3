//! How remote callers' models are found, without knowing the configuration.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::{ChatModel, Embedder, Prices, Transcriber};

use crate::Models;

/// The models that remote callers may use. `None` asks for the configured one, and an error says
/// why there is none of that name.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// The models for a turn that this one answers.
    fn chat(&self, name: Option<&str>) -> Result<Models, String>;

    /// A model for speech to text.
    fn transcriber(&self, name: Option<&str>) -> Result<Arc<dyn Transcriber>, String>;

    /// An embedding model.
    fn embedder(&self, name: Option<&str>) -> Result<Arc<dyn Embedder>, String>;

    /// A model that makes pictures.
    fn painter(&self, name: Option<&str>) -> Result<Arc<dyn ChatModel>, String>;

    /// A model that speaks.
    fn speaker(&self, name: Option<&str>) -> Result<Arc<dyn ChatModel>, String>;

    /// Every model's full name, the configured chat model first.
    async fn names(&self) -> Vec<String>;

    /// What a model charges, if that is known.
    fn prices(&self, model: &str) -> Option<Prices>;
}
