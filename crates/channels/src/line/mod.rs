//! LINE's Messaging API. Messages arrive at a webhook, and LINE fetches the bot's files.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "line",
    settings: &[("token", "Channel access token"), ("app_secret", "Channel secret")],
    adapter: channel::adapter,
};
