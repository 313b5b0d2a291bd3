//! The settings with which a bot signs in.

use std::net::SocketAddr;
use std::sync::Arc;

use damda_core::channel::Storage;
use url::Url;

/// A bot's address and credentials. Each adapter takes what it needs, and names what is missing.
#[derive(Default)]
pub struct Account {
    /// The bot's token.
    pub token: Option<String>,
    /// The API's address, if it is not the network's default.
    pub base_url: Option<Url>,
    /// The application's id, on a network that gives short-lived tokens for an id and a secret.
    pub app_id: Option<String>,
    /// The application's secret. On WhatsApp and LINE, it signs the webhook calls.
    pub app_secret: Option<String>,
    /// Slack's app-level token, which opens its socket.
    pub app_token: Option<String>,
    /// Opens the secrets of a Matrix account that already has a cross-signing identity.
    pub recovery_key: Option<String>,
    /// WhatsApp's id for the business account that the phone number belongs to.
    pub business_account_id: Option<String>,
    /// WhatsApp's id for the bot's phone number.
    pub phone_number_id: Option<String>,
    /// The token that WhatsApp sends when it first calls the webhook.
    pub verify_token: Option<String>,
    /// The bot's email address.
    pub address: Option<String>,
    /// The username for the mail servers, if it is not the address.
    pub username: Option<String>,
    /// The password for the mail servers.
    pub password: Option<String>,
    /// Who signs the bot in to the mail servers, in place of a password: `microsoft` or `google`.
    pub oauth: Option<String>,
    /// The server from which mail is read.
    pub imap_url: Option<Url>,
    /// The server through which mail is sent.
    pub smtp_url: Option<Url>,
    /// The name with which the bot's own mail server begins `Authentication-Results`.
    pub trusted_server: Option<String>,
    /// The DNS server for senders' DKIM keys, if it is not the system's.
    pub dns_server: Option<SocketAddr>,
    /// Where the adapter keeps what must outlast the process.
    pub storage: Option<Arc<dyn Storage>>,
}

impl Account {
    pub(crate) fn storage(&self) -> Result<Arc<dyn Storage>, String> {
        self.storage.clone().ok_or_else(|| "the channel has no database".into())
    }
}

/// Gives a setting's value, or an error that names the setting.
pub(crate) fn required<T>(setting: &str, value: Option<T>) -> Result<T, String> {
    value.ok_or_else(|| format!("its table needs {setting}"))
}
