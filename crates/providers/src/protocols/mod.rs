//! The vendors' wire protocols, one folder each. They only translate, and do no I/O.

mod anthropic;
mod bedrock;
mod deepgram;
mod gemini;
mod ollama;
mod openai;
mod openai_compatible;
mod registry;
mod shared;
mod vertex;

pub(crate) use registry::for_kind;
pub(crate) use shared::{
    Addressee, ChatApi, EmbeddingApi, GenerationApi, GenerationCall, ModelInfoApi, ModelList,
    ReplyBuilder, ReplyDecoder, ReplyError, TranscriptionApi,
};
