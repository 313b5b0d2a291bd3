//! What all chat channels share. A channel's runner stores each message, and only then lets the
//! network forget it; each chat's task then answers its messages in order, and sends the replies.
//!
//! This crate is internal: its API changes without notice.

mod access;
mod answer;
mod batch;
mod chat;
mod chat_state;
mod commands;
mod context;
mod edits;
mod fetch;
mod inbox;
mod lease;
mod listen;
mod markdown;
mod menu;
mod outbox;
mod progress;
mod public_files;
mod quotes;
mod replies;
mod retry;
mod runner;
mod runtime;
mod split;
mod upload;

pub use context::{BotContext, Rules};
pub use public_files::PublicFile;
pub use runtime::{BotRuntime, ChannelState};
