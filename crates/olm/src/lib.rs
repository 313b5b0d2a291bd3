//! End-to-end encryption for the Matrix channel. All cryptography is `matrix-sdk-crypto`'s; this
//! crate gives it Damda's database and HTTP client, and speaks JSON to the adapter.
//!
//! It is a crate of its own, with boxed futures, so that the SDK's large types are compiled once
//! and without optimisation. It is internal: its API changes without notice.

mod attachments;
mod cross_signing;
mod device;
mod requests;
mod store;

pub use attachments::{decrypt_file, encrypt_file};
pub use device::{Decrypted, Device};
pub use requests::Homeserver;
