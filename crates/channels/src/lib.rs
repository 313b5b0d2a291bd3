//! Damda's adapters for chat networks: a folder each, which only translates. Networks' payloads
//! never leave this crate.
//!
//! This crate is internal: its API changes without notice.

mod app;
mod dingtalk;
mod discord;
mod email;
mod gateway;
mod html;
mod lark;
mod markdown;
mod matrix;
mod qq;
mod socket;
mod telegram;
mod web;
mod whatsapp;

use damda_core::channel::{Channel, ChannelError};
use url::Url;

type Result<T, E = ChannelError> = std::result::Result<T, E>;

/// Where a bot is, and how it signs in. Each adapter takes what it needs, and names what is missing.
#[derive(Default)]
pub struct Account {
    /// Its token.
    pub token: Option<String>,
    /// `None` is the network's own address.
    pub base_url: Option<Url>,
    /// Its application, on a network that gives short-lived tokens for an id and a secret.
    pub app_id: Option<String>,
    /// That secret; on WhatsApp, it signs the webhooks.
    pub app_secret: Option<String>,
    /// WhatsApp's id for its number.
    pub phone_number_id: Option<String>,
    /// What WhatsApp says when it first calls the webhook.
    pub verify_token: Option<String>,
    /// Its email address.
    pub address: Option<String>,
    /// For its mail servers; `None` is the address.
    pub username: Option<String>,
    /// Likewise.
    pub password: Option<String>,
    /// Where its mail is read.
    pub imap_url: Option<Url>,
    /// Where its mail is sent.
    pub smtp_url: Option<Url>,
    /// The name with which its own mail server begins `Authentication-Results`.
    pub trusted_server: Option<String>,
    /// Where senders' DKIM keys are looked up; `None` is the system's.
    pub dns_server: Option<std::net::SocketAddr>,
}

/// The adapter for a kind of network. It connects to nothing yet.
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

fn needed<T>(setting: &str, value: Option<T>) -> Result<T, String> {
    value.ok_or_else(|| format!("its table needs {setting}"))
}
