//! The APIs that a compatible server may offer.

use damda_core::ModelProfile;

use super::{embeddings, images, models, request, response, speech, transcription};
use crate::http::Framing;
use crate::protocols::shared::{
    ChatApi, EmbeddingApi, GenerationApi, ModelInfoApi, ModelListApi, Protocol, SchemaSubset,
    TranscriptionApi,
};

pub(crate) const CHAT: ChatApi = ChatApi {
    framing: Framing::ServerSentEvents,
    schema_subset: SchemaSubset::AllRequired,
    parameters: request::parameters,
    supports_tool_choice: |_| true,
    call_ids: request::call_ids,
    encode_call: request::encode,
    event_decoder: || Box::new(response::decode),
};

pub(crate) struct OpenAiCompatible;

impl Protocol for OpenAiCompatible {
    fn chat(&self, _profile: &ModelProfile) -> Option<ChatApi> {
        Some(CHAT)
    }

    fn embeddings(&self) -> Option<EmbeddingApi> {
        Some(embeddings::API)
    }

    fn images(&self) -> Option<GenerationApi> {
        Some(images::API)
    }

    fn speech(&self, model: &str) -> Option<GenerationApi> {
        Some(speech::api_for(model))
    }

    fn transcription(&self) -> Option<TranscriptionApi> {
        Some(transcription::API)
    }

    fn model_list(&self) -> Option<ModelListApi> {
        Some(models::LIST)
    }

    fn model_info(&self) -> Option<ModelInfoApi> {
        Some(ModelInfoApi::FromList)
    }
}
