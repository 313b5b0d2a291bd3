//! Reads the inbox of an IMAP server. Nothing in the mailbox is changed.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_imap::error::Error;
use async_imap::types::{Fetch, Mailbox};
use damda_core::channel::{ChannelError, ChannelFault};
use futures_util::TryStreamExt;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::ClientConfig;
use url::Url;

use super::credentials::{Credentials, Secret};
use super::timeout::with_timeout;
use crate::error::Result;

/// Servers allow 29 minutes, but routers forget a silent connection sooner.
const IDLE_TIMEOUT: Duration = Duration::from_secs(240);
/// Reading changes nothing, so it can be tried again after any failure.
const RETRYABLE: ChannelFault = ChannelFault::Unavailable(None);

type Session = async_imap::Session<TlsStream<TcpStream>>;

pub(super) struct ImapClient {
    host: String,
    port: u16,
    credentials: Arc<Credentials>,
}

/// A connection on which the inbox is open for reading.
pub(super) struct Connection {
    session: Session,
    pub(super) mailbox: Mailbox,
}

impl ImapClient {
    pub(super) fn new(url: &Url, credentials: Arc<Credentials>) -> Result<Self, String> {
        let host = url.host_str().filter(|_| url.scheme() == "imaps");
        let host = host.ok_or("imap_url must be imaps://HOST")?.into();
        Ok(Self { host, port: url.port().unwrap_or(993), credentials })
    }

    pub(super) async fn connect(&self) -> Result<Connection> {
        with_timeout(RETRYABLE, self.open_inbox()).await
    }

    async fn open_inbox(&self) -> Result<Connection> {
        let tls_config = ClientConfig::with_platform_verifier().map_err(server_error)?;
        let server_name = self.host.clone().try_into().map_err(server_error)?;
        let tcp =
            TcpStream::connect((self.host.as_str(), self.port)).await.map_err(server_error)?;
        let tls = TlsConnector::from(Arc::new(tls_config)).connect(server_name, tcp).await;
        let mut client = async_imap::Client::new(tls.map_err(server_error)?);
        client.read_response().await.map_err(server_error)?;
        let username = &self.credentials.username;
        let login = match self.credentials.secret().await? {
            Secret::Password(password) => client.login(username, password).await,
            Secret::AccessToken(token) => {
                let response = format!("user={username}\x01auth=Bearer {token}\x01\x01");
                client.authenticate("XOAUTH2", OneResponse(response)).await
            }
        };
        if login.is_err() {
            self.credentials.forget_token().await;
        }
        let mut session = login.map_err(|(error, _)| login_error(error))?;
        // NetEase's servers open no mailbox for a client that has not named itself.
        if session.capabilities().await.map_err(imap_error)?.has_str("ID") {
            let name = [("name", Some("Damda")), ("version", Some(env!("CARGO_PKG_VERSION")))];
            session.id(name).await.map_err(imap_error)?;
        }
        let mailbox = session.examine("INBOX").await.map_err(imap_error)?;
        Ok(Connection { session, mailbox })
    }
}

/// A server that refuses a token sends its reason as a second challenge, which gets an empty line.
struct OneResponse(String);

impl async_imap::Authenticator for OneResponse {
    type Response = String;

    fn process(&mut self, _: &[u8]) -> String {
        std::mem::take(&mut self.0)
    }
}

impl Connection {
    pub(super) async fn supports_idle(&mut self) -> Result<bool> {
        let asking = async { self.session.capabilities().await.map_err(imap_error) };
        Ok(with_timeout(RETRYABLE, asking).await?.has_str("IDLE"))
    }

    /// Gives the UIDs above `last`, in ascending order.
    pub(super) async fn uids_after(&mut self, last: u32) -> Result<Vec<u32>> {
        let range = format!("UID {}:*", last.saturating_add(1));
        let searching = async { self.session.uid_search(range).await.map_err(imap_error) };
        let found = with_timeout(RETRYABLE, searching).await?;
        // A range that ends in `*` always includes the newest mail, however old that is.
        let mut uids = Vec::from_iter(found.into_iter().filter(|&uid| uid > last));
        uids.sort_unstable();
        Ok(uids)
    }

    /// Fetches a mail's size, time of arrival and headers, if it is still there.
    pub(super) async fn fetch_headers(&mut self, uid: u32) -> Result<Option<Fetch>> {
        self.fetch(uid, "(RFC822.SIZE INTERNALDATE BODY.PEEK[HEADER])").await
    }

    /// Fetches a whole mail, if it is still there.
    pub(super) async fn fetch_whole(&mut self, uid: u32) -> Result<Option<Fetch>> {
        self.fetch(uid, "BODY.PEEK[]").await
    }

    /// Discards the notifications that came among other responses, and says if there were any.
    pub(super) fn take_notifications(&mut self) -> bool {
        std::iter::from_fn(|| self.session.unsolicited_responses.try_recv().ok()).count() > 0
    }

    /// Waits until the mailbox changes, or for a few minutes.
    pub(super) async fn idle(self) -> Result<Self> {
        let session = with_timeout(RETRYABLE, idle(self.session)).await?;
        Ok(Self { session, mailbox: self.mailbox })
    }

    async fn fetch(&mut self, uid: u32, items: &str) -> Result<Option<Fetch>> {
        let fetching = async {
            let responses = self.session.uid_fetch(uid.to_string(), items).await;
            responses.map_err(imap_error)?.try_collect::<Vec<_>>().await.map_err(imap_error)
        };
        let mut responses = with_timeout(RETRYABLE, fetching).await?.into_iter();
        Ok(responses.find(|mail| mail.uid == Some(uid) && mail.header().or(mail.body()).is_some()))
    }
}

async fn idle(session: Session) -> Result<Session> {
    let mut handle = session.idle();
    handle.init().await.map_err(imap_error)?;
    let (waiting, _interrupt) = handle.wait();
    if let Ok(outcome) = tokio::time::timeout(IDLE_TIMEOUT, waiting).await {
        outcome.map_err(imap_error)?;
    }
    handle.done().await.map_err(imap_error)
}

fn login_error(error: Error) -> ChannelError {
    match error {
        // With the response code UNAVAILABLE, the server could not check the password.
        Error::No(response) if !response.contains("UNAVAILABLE") => ChannelFault::Unauthorized
            .because("the IMAP server refused the username, password or token"),
        error => imap_error(error),
    }
}

/// The parser's errors quote what it read, which may be someone's mail, so they are not shown.
fn imap_error(error: Error) -> ChannelError {
    match error {
        Error::No(response) | Error::Bad(response) => server_error(response),
        Error::Io(error) => server_error(error.kind()),
        _ => server_error("the connection was lost"),
    }
}

fn server_error(error: impl Display) -> ChannelError {
    RETRYABLE.because(format!("the IMAP server failed ({error})"))
}
