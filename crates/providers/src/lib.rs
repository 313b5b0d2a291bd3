//! Damda's clients for hosted and self-hosted models. Vendors' JSON never leaves this crate.
//!
//! A [`Provider`] makes models. Each module imports only from those below it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | `provider` | The public entry point |
//! | `models` | Implements the model traits of `damda-core` by joining a protocol to an endpoint |
//! | `protocols` | Encodes each vendor's requests and decodes its replies, without any I/O |
//! | `http` | Sends requests: credentials, timeouts, retries, streams and the wording of errors |
//! | `abilities` | Says what a model accepts and costs |
//! | `preset`, `kind`, `json` | The known services, the kinds of provider, and the parsing of JSON into types |
//!
//! This crate is internal: its API changes without notice.

mod abilities;
mod http;
mod json;
mod kind;
mod models;
mod preset;
mod protocols;
mod provider;

pub use crate::abilities::{Abilities, Modality, ModelSpec, PRICES_DATE};
pub use crate::http::{CloudSettings, Headers, ProviderSettings, Secret};
pub use crate::kind::ProviderKind;
pub use crate::models::Product;
pub use crate::preset::Preset;
pub use crate::provider::Provider;
