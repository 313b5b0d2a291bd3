//! The APIs that Gemini offers.

use damda_core::ModelProfile;

use super::{embeddings, generation, models, request, response};
use crate::http::Framing;
use crate::protocols::shared::{
    ChatApi, EmbeddingApi, GenerationApi, ModelInfoApi, ModelListApi, Protocol, SchemaSubset,
};

pub(super) const CHAT: ChatApi = ChatApi {
    framing: Framing::ServerSentEvents,
    schema_subset: SchemaSubset::SomeOptional,
    parameters: |_, _| request::PARAMETERS.to_vec(),
    supports_tool_choice: |_| true,
    encode_call: request::encode,
    event_decoder: || Box::new(response::decode),
};

pub(crate) struct Gemini;

impl Protocol for Gemini {
    fn chat(&self, _profile: &ModelProfile) -> Option<ChatApi> {
        Some(CHAT)
    }

    fn embeddings(&self) -> Option<EmbeddingApi> {
        Some(embeddings::API)
    }

    fn images(&self) -> Option<GenerationApi> {
        Some(generation::IMAGES)
    }

    fn speech(&self, _model: &str) -> Option<GenerationApi> {
        Some(generation::SPEECH)
    }

    fn model_list(&self) -> Option<ModelListApi> {
        Some(models::LIST)
    }

    fn model_info(&self) -> Option<ModelInfoApi> {
        Some(models::INFO)
    }
}
