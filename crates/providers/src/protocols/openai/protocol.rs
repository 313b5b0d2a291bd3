//! The APIs that OpenAI offers.

use damda_core::ModelProfile;

use super::{audio_chat, request, response};
use crate::http::Framing;
use crate::protocols::openai_compatible::{embeddings, images, models, speech, transcription};
use crate::protocols::shared::{
    CallIdForm, ChatApi, EmbeddingApi, GenerationApi, ModelListApi, Protocol, SchemaSubset,
    TranscriptionApi,
};

pub(super) const CHAT: ChatApi = ChatApi {
    framing: Framing::ServerSentEvents,
    schema_subset: SchemaSubset::AllRequired,
    parameters: request::parameters,
    supports_tool_choice: |_| true,
    call_ids: |_| CallIdForm::Plain,
    encode_call: request::encode,
    event_decoder: || {
        let mut state = response::StreamState::default();
        Box::new(move |event, reply| state.decode(event, reply))
    },
};

pub(crate) struct OpenAi;

impl Protocol for OpenAi {
    fn chat(&self, profile: &ModelProfile) -> Option<ChatApi> {
        // The Responses API cannot carry audio.
        Some(if profile.accepts.audio.is_some() { audio_chat::CHAT } else { CHAT })
    }

    fn embeddings(&self) -> Option<EmbeddingApi> {
        Some(embeddings::API)
    }

    fn images(&self) -> Option<GenerationApi> {
        Some(images::OPENAI_API)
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
}
