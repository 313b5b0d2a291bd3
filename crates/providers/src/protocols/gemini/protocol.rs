//! The APIs that Gemini offers.

use damda_core::ModelProfile;

use super::{embeddings, generation, models, request, response};
use crate::http::Framing;
use crate::protocols::shared::{
    CallIdForm, ChatApi, EmbeddingApi, GenerationApi, ModelInfoApi, ModelListApi, Protocol,
    SchemaSubset,
};

pub(crate) const CHAT: ChatApi = ChatApi {
    framing: Framing::ServerSentEvents,
    schema_subset: SchemaSubset::SomeOptional,
    parameters: request::parameters,
    supports_tool_choice: |_| true,
    call_ids: |_| CallIdForm::Plain,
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
