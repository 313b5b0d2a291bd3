//! Ollama's own API. Unlike its OpenAI-compatible one, it can set the size of the context window.

mod embeddings;
mod models;
mod protocol;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub(super) use protocol::Ollama;
