//! Google's Gemini API.

mod embeddings;
mod generation;
mod models;
mod protocol;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub(super) use protocol::{CHAT, Gemini};
