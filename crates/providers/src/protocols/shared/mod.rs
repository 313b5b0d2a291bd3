//! The trait that every protocol implements, and the code that protocols share.

mod chat;
pub(super) mod claude;
mod claude_version;
mod decoder;
pub(super) mod encoding;
mod error;
mod history;
pub(super) mod parameters;
mod protocol;
mod reply;
mod schema;
#[cfg(test)]
pub(super) mod testing;

pub(crate) use chat::{Addressee, ChatApi, ChatCall};
pub(crate) use decoder::ReplyDecoder;
pub(crate) use error::ReplyError;
pub(crate) use history::CallIdForm;
pub(crate) use protocol::{
    EmbeddingApi, GenerationApi, GenerationCall, ModelInfoApi, ModelList, ModelListApi, Protocol,
    TranscriptionApi,
};
pub(crate) use reply::{ReplyBuilder, ToolArguments, ToolCallDelta};
pub(crate) use schema::SchemaSubset;
