//! Discord. Messages arrive through its gateway, and are sent through its REST API.

mod api;
mod channel;
mod commands;
mod gateway;
mod incoming;
mod outgoing;
mod payloads;

use crate::network::Network;

pub(crate) const KIND: Network =
    Network { kind: "discord", settings: &[("token", "Bot token")], adapter: channel::adapter };
