//! The models that take part in a turn, and how they are found without knowing the configuration.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::{ChatModel, Embedder, Prices, Transcriber};

/// Who does what in a turn.
#[derive(Clone)]
pub struct Models {
    /// Answers.
    pub chat: Arc<dyn ChatModel>,
    /// Answer in turn if it fails.
    pub fallbacks: Vec<Arc<dyn ChatModel>>,
    /// Describes pictures; `None` leaves that to the model that answers, if it can see.
    pub vision: Option<Arc<dyn ChatModel>>,
    /// Describes pictures when no other model can.
    pub spare_vision: Option<Arc<dyn ChatModel>>,
    /// Writes the summary; `None` leaves that to the model that answers.
    pub summary: Option<Arc<dyn ChatModel>>,
}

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
