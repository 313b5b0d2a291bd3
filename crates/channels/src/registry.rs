//! Chooses the adapter for a kind of network.

use damda_core::channel::Channel;

use crate::account::Account;
use crate::{dingtalk, discord, email, lark, matrix, qq, telegram, whatsapp};

/// Builds the adapter for a kind of network. It connects to nothing yet.
pub fn adapter(kind: &str, account: Account) -> Result<Box<dyn Channel>, String> {
    match kind {
        "telegram" => telegram::adapter(account),
        "discord" => discord::adapter(account),
        "matrix" => matrix::adapter(account),
        "email" => email::adapter(account),
        "whatsapp" => whatsapp::adapter(account),
        "qq" => qq::adapter(account),
        "dingtalk" => dingtalk::adapter(account),
        "lark" => lark::adapter("Lark", "https://open.larksuite.com", account),
        "feishu" => lark::adapter("Feishu", "https://open.feishu.cn", account),
        _ => Err(format!("Damda has no adapter for {kind}; its table serves only `media fit`")),
    }
}
