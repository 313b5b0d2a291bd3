//! Telegram's Bot API, by long polling.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;
mod rich_text;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "telegram",
    settings: &[("token", "Token from BotFather")],
    adapter: channel::adapter,
};
