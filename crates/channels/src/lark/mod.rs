//! Lark and Feishu. Events arrive over the long connection, and messages are sent through the REST
//! API.

mod api;
mod cards;
mod channel;
mod connection;
mod frame;
mod incoming;
mod outgoing;
mod payloads;

use crate::network::Network;

pub(crate) const LARK: Network = Network {
    kind: "lark",
    settings: &[("app_id", "App ID"), ("app_secret", "App Secret")],
    adapter: |account| channel::adapter("Lark", "https://open.larksuite.com", account),
};

pub(crate) const FEISHU: Network = Network {
    kind: "feishu",
    adapter: |account| channel::adapter("Feishu", "https://open.feishu.cn", account),
    ..LARK
};
