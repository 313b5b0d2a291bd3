//! The hosted models. Each joins one API of a protocol to an endpoint.

mod chat;
pub(crate) mod discovery;
mod embedding;
mod generation;
mod lessons;
mod transcription;

pub(crate) use chat::HostedChat;
pub(crate) use embedding::HostedEmbedder;
pub(crate) use generation::HostedGenerator;
pub use generation::Product;
pub(crate) use transcription::HostedTranscriber;
