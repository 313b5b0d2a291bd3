//! Email. Mail is read by IMAP and sent by SMTP, both over TLS.

mod body;
mod channel;
mod credentials;
mod dkim;
mod imap;
mod incoming;
mod oauth;
mod outgoing;
mod smtp;
mod thread;
mod timeout;
mod trust;
mod watcher;

pub use oauth::MailLogin;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "email",
    settings: &[
        ("address", "Bot's address"),
        ("password", "Password"),
        ("imap_url", "IMAP server (imaps://HOST)"),
        ("smtp_url", "SMTP server (smtps://HOST)"),
    ],
    adapter: channel::adapter,
};
