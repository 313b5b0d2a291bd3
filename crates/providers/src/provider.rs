//! The crate's entry point: a configured provider, which makes models.

use std::sync::Arc;

use damda_core::{ChatModel, Embedder, ModelError, Transcriber};

use crate::abilities::{Abilities, ModelSpec};
use crate::http::{Endpoint, ProviderSettings};
use crate::models::{
    HostedChat, HostedEmbedder, HostedGenerator, HostedTranscriber, Product, discovery,
};

/// A service that runs models. Making one does no I/O, and its clones share their connections.
#[derive(Clone)]
pub struct Provider {
    endpoint: Arc<Endpoint>,
}

impl Provider {
    /// Makes a provider with these settings.
    pub fn new(settings: ProviderSettings) -> Self {
        Self { endpoint: Arc::new(Endpoint::new(settings)) }
    }

    /// Says why the provider cannot be used, if its settings alone show that.
    pub fn problem(&self) -> Option<&str> {
        self.endpoint.settings().problem()
    }

    /// Makes a chat model.
    pub fn chat(&self, spec: ModelSpec) -> Result<Arc<dyn ChatModel>, ModelError> {
        Ok(Arc::new(HostedChat::new(self.endpoint.clone(), spec)?))
    }

    /// Makes a model that generates pictures or speech.
    pub fn generator(
        &self,
        spec: &ModelSpec,
        product: Product,
    ) -> Result<Arc<dyn ChatModel>, ModelError> {
        Ok(Arc::new(HostedGenerator::new(self.endpoint.clone(), spec, product)?))
    }

    /// Makes a model that turns speech into text.
    pub fn transcriber(&self, spec: ModelSpec) -> Result<Arc<dyn Transcriber>, ModelError> {
        Ok(Arc::new(HostedTranscriber::new(self.endpoint.clone(), spec)?))
    }

    /// Makes an embedding model.
    pub fn embedder(&self, model: &str) -> Result<Arc<dyn Embedder>, ModelError> {
        Ok(Arc::new(HostedEmbedder::new(self.endpoint.clone(), model)?))
    }

    /// Lists the provider's models. The list is empty for Bedrock, Vertex AI and Deepgram.
    pub async fn models(&self) -> Result<Vec<(String, Abilities)>, ModelError> {
        discovery::list_models(&self.endpoint).await
    }

    /// Asks the provider about one model, and caches the answer for an hour. Returns `None` if the
    /// provider could not be asked.
    pub async fn discover(&self, model: &str) -> Option<Abilities> {
        discovery::discover(&self.endpoint, model).await
    }
}
