//! The APIs that Anthropic offers.

use damda_core::ModelProfile;

use super::{models, request, response};
use crate::http::Framing;
use crate::protocols::shared::{
    CallIdForm, ChatApi, ModelInfoApi, ModelListApi, Protocol, SchemaSubset,
};

pub(super) const CHAT: ChatApi = ChatApi {
    framing: Framing::ServerSentEvents,
    schema_subset: SchemaSubset::SomeOptional,
    parameters: request::parameters,
    supports_tool_choice: |_| true,
    call_ids: |_| CallIdForm::Plain,
    encode_call: request::encode,
    event_decoder: || {
        let mut state = response::StreamState::default();
        Box::new(move |event, reply| state.decode(event, reply))
    },
};

pub(crate) const VERTEX_CHAT: ChatApi = ChatApi { encode_call: request::encode_for_vertex, ..CHAT };

pub(crate) struct Anthropic;

impl Protocol for Anthropic {
    fn chat(&self, _profile: &ModelProfile) -> Option<ChatApi> {
        Some(CHAT)
    }

    fn model_list(&self) -> Option<ModelListApi> {
        Some(models::LIST)
    }

    fn model_info(&self) -> Option<ModelInfoApi> {
        Some(models::INFO)
    }
}
