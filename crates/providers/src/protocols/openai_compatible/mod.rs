//! OpenAI's Chat Completions and media routes, as llama.cpp, vLLM and many hosts serve them.

pub(super) mod embeddings;
pub(super) mod images;
pub(super) mod models;
mod protocol;
mod reasoning;
mod request;
mod response;
pub(super) mod speech;
#[cfg(test)]
mod tests;
pub(super) mod transcription;

pub(super) use protocol::{CHAT, OpenAiCompatible};
pub(super) use request::{encode_body, encode_tools, pdf_name};
