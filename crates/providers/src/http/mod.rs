//! Sends requests to a provider. Nothing here knows what a request or a reply means.

mod classify;
mod cloud;
mod endpoint;
mod error_body;
mod failure;
mod headers;
mod messages;
mod request;
mod retry;
mod secret;
mod settings;
mod stream;

pub(crate) use classify::{RequestFacts, classify_error_event, says_text_only};
pub use cloud::CloudSettings;
pub(crate) use endpoint::Endpoint;
pub(crate) use error_body::{ErrorBody, has_error};
pub(crate) use failure::Failure;
pub use headers::Headers;
pub(crate) use messages::ErrorMessages;
pub(crate) use request::{Body, Request, percent_encode};
pub(crate) use retry::with_retries;
pub use secret::Secret;
pub use settings::ProviderSettings;
pub(crate) use stream::{Event, Framing, read_events};
