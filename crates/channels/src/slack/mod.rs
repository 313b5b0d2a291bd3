//! Slack. Events arrive by Socket Mode, and messages are sent through the Web API.

mod api;
mod channel;
mod events;
mod incoming;
mod outgoing;
mod payloads;
mod socket;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "slack",
    settings: &[("token", "Bot token (xoxb-…)"), ("app_token", "App-level token (xapp-…)")],
    adapter: channel::adapter,
};
