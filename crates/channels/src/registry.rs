//! The kinds of network, and the adapter for each.

use damda_core::channel::Channel;

use crate::account::Account;
use crate::network::Network;
use crate::{dingtalk, discord, email, lark, line, matrix, qq, slack, telegram, whatsapp};

/// Every network that Damda has an adapter for.
pub const NETWORKS: &[Network] = &[
    telegram::KIND,
    discord::KIND,
    slack::KIND,
    matrix::KIND,
    email::KIND,
    whatsapp::KIND,
    line::KIND,
    qq::KIND,
    dingtalk::KIND,
    lark::LARK,
    lark::FEISHU,
];

/// Builds the adapter for a kind of network. It connects to nothing yet.
pub fn adapter(kind: &str, account: Account) -> Result<Box<dyn Channel>, String> {
    match NETWORKS.iter().find(|network| network.kind == kind) {
        Some(network) => (network.adapter)(account),
        None => Err(format!("Damda has no adapter for {kind}; its table serves only `media fit`")),
    }
}
