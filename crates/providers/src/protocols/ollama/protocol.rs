//! The APIs that Ollama offers.

use damda_core::{ModelProfile, ToolChoice};

use super::{embeddings, models, request, response};
use crate::http::Framing;
use crate::protocols::shared::{
    CallIdForm, ChatApi, EmbeddingApi, ModelInfoApi, ModelListApi, Protocol, SchemaSubset,
};

pub(super) const CHAT: ChatApi = ChatApi {
    framing: Framing::JsonLines,
    schema_subset: SchemaSubset::SomeOptional,
    parameters: request::parameters,
    // Ollama cannot force a call. Tools are forbidden by leaving them out of the request.
    supports_tool_choice: |choice| *choice == ToolChoice::None,
    call_ids: |_| CallIdForm::Plain,
    encode_call: request::encode,
    event_decoder: || Box::new(response::decode),
};

pub(crate) struct Ollama;

impl Protocol for Ollama {
    fn chat(&self, _profile: &ModelProfile) -> Option<ChatApi> {
        Some(CHAT)
    }

    fn embeddings(&self) -> Option<EmbeddingApi> {
        Some(embeddings::API)
    }

    fn model_list(&self) -> Option<ModelListApi> {
        Some(models::LIST)
    }

    fn model_info(&self) -> Option<ModelInfoApi> {
        Some(models::INFO)
    }
}
