//! Damda's clients for hosted and self-hosted models. Vendors' JSON never leaves this crate.
//!
//! This crate is internal: its API changes without notice.

mod endpoint;
mod openai_compatible;
mod retry;
mod secret;

pub use endpoint::Endpoint;
pub use openai_compatible::OpenAiCompatible;
pub use secret::Secret;
