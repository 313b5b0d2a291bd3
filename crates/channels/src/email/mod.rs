//! Email. Mail is read by IMAP and sent by SMTP, both over TLS.

mod body;
mod channel;
mod dkim;
mod imap;
mod incoming;
mod outgoing;
mod smtp;
mod thread;
mod timeout;
mod trust;
mod watcher;

pub(crate) use channel::adapter;
