//! Damda's adapters for chat networks. Each has a folder, and only translates: a network's payloads
//! never leave this crate.
//!
//! In a network's folder, `payloads` has the types of what the network sends, `incoming` turns
//! them into messages, `outgoing` builds what the bot sends, `api` makes the requests, and
//! `channel` implements the `Channel` trait.
//!
//! This crate is internal: its API changes without notice.

mod account;
mod bookmarks;
mod decode;
mod error;
mod markup;
mod network;
mod registry;
#[cfg(test)]
mod testing;
mod transport;

mod dingtalk;
mod discord;
mod email;
mod lark;
mod line;
mod matrix;
mod qq;
mod slack;
mod telegram;
mod whatsapp;

pub use account::Account;
pub use email::MailLogin;
pub use network::Network;
pub use registry::{NETWORKS, adapter};
