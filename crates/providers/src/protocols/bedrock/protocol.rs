//! The APIs that Bedrock offers.

use damda_core::{ModelProfile, ToolChoice};

use super::{images, request, response};
use crate::http::Framing;
use crate::protocols::shared::{CallIdForm, ChatApi, GenerationApi, Protocol, SchemaSubset};

pub(super) const CHAT: ChatApi = ChatApi {
    framing: Framing::AwsEventStream,
    schema_subset: SchemaSubset::SomeOptional,
    parameters: request::parameters,
    supports_tool_choice: |choice| *choice != ToolChoice::None,
    call_ids: |_| CallIdForm::Plain,
    encode_call: request::encode,
    event_decoder: || Box::new(response::decode),
};

pub(crate) struct Bedrock;

impl Protocol for Bedrock {
    fn chat(&self, _profile: &ModelProfile) -> Option<ChatApi> {
        Some(CHAT)
    }

    fn images(&self) -> Option<GenerationApi> {
        Some(images::API)
    }
}
