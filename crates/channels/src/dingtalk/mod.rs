//! DingTalk. Messages arrive in Stream mode. Text is sent to a message's session webhook until that
//! expires, and everything else through the robot API.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;
mod route;
mod stream;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "dingtalk",
    settings: &[("app_id", "Client ID"), ("app_secret", "Client Secret")],
    adapter: channel::adapter,
};
