//! Telegram's Bot API, by long polling.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;

pub(crate) use channel::adapter;
