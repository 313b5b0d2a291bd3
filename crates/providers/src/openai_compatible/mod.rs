//! OpenAI's Chat Completions protocol, as llama.cpp, vLLM, Ollama and many hosts serve it.

mod errors;
mod request;
mod response;

use async_trait::async_trait;
use damda_core::{ChatModel, ChatRequest, ModelError, ModelProfile, Reply, TextSink};

use crate::Endpoint;
use crate::retry::{Failure, with_retries};

/// One model on a server that speaks Chat Completions.
pub struct OpenAiCompatible {
    endpoint: Endpoint,
    model: String,
    profile: ModelProfile,
}

impl OpenAiCompatible {
    /// `model` is the name that the server knows it by.
    pub fn new(endpoint: Endpoint, model: &str, profile: ModelProfile) -> Self {
        Self { endpoint, model: model.to_owned(), profile }
    }
}

#[async_trait]
impl ChatModel for OpenAiCompatible {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    async fn complete(
        &self,
        request: ChatRequest,
        on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError> {
        let body = request::body(&self.model, &request);
        let send = || async {
            match self.endpoint.post("chat/completions").json(&body).send().await {
                Ok(response) if response.status().is_success() => Ok(response),
                Ok(response) => {
                    Err(errors::from_response(&self.endpoint, &self.profile.name, response).await)
                }
                Err(error) if error.is_timeout() => {
                    Err(Failure::lasting(self.endpoint.unreachable(error)))
                }
                Err(error) => Err(Failure { error: self.endpoint.unreachable(error), wait: None }),
            }
        };
        response::read(&self.endpoint, with_retries(send).await?, on_text).await
    }
}
