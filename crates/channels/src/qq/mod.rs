//! QQ's official bots. Messages arrive through its gateway, and are answered through its REST API.

mod api;
mod channel;
mod gateway;
mod incoming;
mod outgoing;
mod payloads;
mod upload;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "qq",
    settings: &[("app_id", "AppID"), ("app_secret", "AppSecret")],
    adapter: channel::adapter,
};
