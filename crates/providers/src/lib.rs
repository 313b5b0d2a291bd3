//! Damda's clients for hosted and self-hosted models. Vendors' JSON never leaves this crate.
//!
//! A [`Provider`] makes models. Each wire protocol only translates; deadlines, retries and the
//! wording of failures are shared.
//!
//! This crate is internal: its API changes without notice.

mod abilities;
mod anthropic;
mod bedrock;
mod chat;
mod deepgram;
mod discovery;
mod draft;
mod embedding;
mod endpoint;
mod failure;
mod gemini;
mod generation;
mod kind;
mod ollama;
mod openai;
mod openai_compatible;
mod parameters;
mod prompt;
mod retry;
mod schema;
mod secret;
mod stream;
mod transcription;
mod wire;

pub use abilities::{Abilities, Modality, ModelSpec, PRICES_DATE};
pub use bedrock::AwsSettings;
pub use endpoint::{Provider, ProviderSettings};
pub use generation::Product;
pub use kind::ProviderKind;
pub use secret::Secret;
