//! Implements `Channel` for email.

use std::io::Write;
use std::sync::Arc;

use async_imap::types::Fetch;
use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending,
};
use lettre::message::Mailbox;
use mail_parser::MessageParser;
use tokio::sync::Semaphore;

use super::credentials::{Credentials, Source};
use super::dkim::Verifier;
use super::imap::ImapClient;
use super::oauth::OAuthClient;
use super::outgoing;
use super::smtp::SmtpClient;
use super::watcher::{MAX_MAIL_BYTES, Watcher};
use crate::account::{Account, required};
use crate::error::Result;

/// Servers allow an account only a few connections at a time.
const MAX_CONNECTIONS: usize = 4;

struct Email {
    address: Mailbox,
    imap: ImapClient,
    smtp: SmtpClient,
    watcher: Watcher,
    connections: Semaphore,
}

pub(super) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let oauth = account.oauth.as_ref().map(|_| OAuthClient::new(&account)).transpose()?;
    let provider = oauth.as_ref().map(|client| client.provider);
    let address = required("address", account.address)?;
    let address: Mailbox = address.parse().map_err(|_| "address is not an email address")?;
    let source = match oauth {
        Some(client) => Source::OAuth(Box::new(client)),
        None => Source::Password(required("password_env, password or oauth", account.password)?),
    };
    let username = account.username.unwrap_or_else(|| address.email.to_string());
    let credentials = Arc::new(Credentials { username, source });
    let imap_url =
        required("imap_url", account.imap_url.or_else(|| provider?.imap_url.parse().ok()))?;
    let smtp_url =
        required("smtp_url", account.smtp_url.or_else(|| provider?.smtp_url.parse().ok()))?;
    Ok(Box::new(Email {
        smtp: SmtpClient::new(&smtp_url, credentials.clone())?,
        imap: ImapClient::new(&imap_url, credentials)?,
        watcher: Watcher {
            own_address: address.email.to_string(),
            trusted_server: account.trusted_server,
            verifier: Verifier::new(account.dns_server)?,
        },
        address,
        connections: Semaphore::new(MAX_CONNECTIONS),
    }))
}

#[async_trait]
impl Channel for Email {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            max_text: 1_000_000,
            max_download_bytes: MAX_MAIL_BYTES.into(),
            sends_a_sec: 20,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        self.imap.connect().await?;
        self.smtp.check().await?;
        Ok(format!("signed in to IMAP and SMTP as {}", self.address.email))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        self.watcher.watch(self.imap.connect().await?, inbox).await
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let numbers: Vec<u32> = file.locator.split(' ').filter_map(|n| n.parse().ok()).collect();
        // Only a mail that was too large to fetch has no locator.
        let [uid_validity, uid, index] = numbers[..] else {
            return Err(ChannelFault::Rejected.because("the mail is too large"));
        };
        let gone = || ChannelFault::Rejected.because("the mail is no longer in the inbox");
        let _permit = self.connections.acquire().await;
        let mut connection = self.imap.connect().await?;
        if connection.mailbox.uid_validity != Some(uid_validity) {
            return Err(gone());
        }
        let fetched = connection.fetch_whole(uid).await?;
        let raw = fetched.as_ref().and_then(Fetch::body).ok_or_else(gone)?;
        let mail = MessageParser::new().parse(raw).ok_or_else(gone)?;
        let attachment = mail.attachment(index).ok_or_else(gone)?;
        out.write_all(attachment.contents())
            .map_err(|error| ChannelFault::Unavailable(None).because(error))
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let mail = outgoing::reply(&self.address, to, content, sending.key)?;
        let _permit = self.connections.acquire().await;
        self.smtp.send(mail).await?;
        Ok(None)
    }
}
