//! Watches the inbox, and fetches from it. Nothing in the mailbox is changed.

use std::sync::Arc;
use std::time::Duration;

use async_imap::error::Error;
use async_imap::types::{Fetch, Mailbox};
use damda_core::channel::{ChannelError, ChannelFault, Inbox, Incoming};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use mail_parser::MessageParser;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::ClientConfig;
use url::Url;

use super::dkim::Verdict;
use super::{Email, in_time, incoming, trust};
use crate::Result;

pub(super) const MAX_MAIL_BYTES: u32 = 50_000_000;
const MAX_STRANGERS_BYTES: u32 = 5_000_000;
/// Later mail waits meanwhile.
const WAIT_FOR_DNS_SECS: i64 = 3600;
/// Well within the 29 minutes that servers allow, since routers forget sooner.
const IDLE: Duration = Duration::from_secs(240);
const WITHOUT_IDLE: Duration = Duration::from_secs(20);
const PASSING: ChannelFault = ChannelFault::Unavailable(None);

type Session = async_imap::Session<TlsStream<TcpStream>>;

pub(super) struct Server {
    host: String,
    port: u16,
    username: String,
    password: String,
}

fn failed(error: impl std::fmt::Display) -> ChannelError {
    PASSING.because(format!("the IMAP server failed ({error})"))
}

/// The parser's errors quote what it read, which may be someone's mail.
fn broke(error: Error) -> ChannelError {
    match error {
        Error::No(words) | Error::Bad(words) => failed(words),
        Error::Io(error) => failed(error.kind()),
        _ => failed("the connection was lost"),
    }
}

async fn fetch(session: &mut Session, uid: u32, what: &str) -> Result<Option<Fetch>> {
    let fetching =
        async { session.uid_fetch(uid.to_string(), what).await?.try_collect::<Vec<_>>().await };
    let found = in_time(PASSING, async { fetching.await.map_err(broke) }).await?;
    Ok(found
        .into_iter()
        .find(|mail| mail.uid == Some(uid) && mail.header().or(mail.body()).is_some()))
}

fn numbers(text: &str) -> Vec<i64> {
    text.split(' ').filter_map(|number| number.parse().ok()).collect()
}

impl Server {
    pub(super) fn new(url: &Url, username: String, password: String) -> Result<Self, String> {
        let host = url
            .host_str()
            .filter(|_| url.scheme() == "imaps")
            .ok_or("imap_url must be imaps://HOST")?;
        Ok(Self { host: host.into(), port: url.port().unwrap_or(993), username, password })
    }

    pub(super) async fn open(&self) -> Result<(Session, Mailbox)> {
        in_time(PASSING, async {
            let tls = TlsConnector::from(Arc::new(
                ClientConfig::with_platform_verifier().map_err(failed)?,
            ));
            let socket =
                TcpStream::connect((self.host.as_str(), self.port)).await.map_err(failed)?;
            let stream = tls.connect(self.host.clone().try_into().map_err(failed)?, socket).await;
            let mut client = async_imap::Client::new(stream.map_err(failed)?);
            client.read_response().await.map_err(failed)?;
            let mut session = client.login(&self.username, &self.password).await.map_err(
                |(error, _)| match error {
                    Error::No(words) if !words.contains("UNAVAILABLE") => {
                        ChannelFault::Unauthorized
                            .because("the IMAP server refused the username or password")
                    }
                    error => broke(error),
                },
            )?;
            let mailbox = session.examine("INBOX").await.map_err(broke)?;
            Ok((session, mailbox))
        })
        .await
    }

    /// `locator` is the mailbox's UIDVALIDITY, the mail's UID and the attachment's place.
    pub(super) async fn attachment(&self, locator: &str) -> Result<Vec<u8>> {
        let gone = || ChannelFault::Rejected.because("the mail is no longer in the inbox");
        let [validity, uid, place] = numbers(locator)[..] else {
            return Err(ChannelFault::Rejected.because("the mail is too large"));
        };
        let (mut session, mailbox) = self.open().await?;
        let found = fetch(&mut session, uid as u32, "BODY.PEEK[]").await?;
        let raw = found
            .as_ref()
            .and_then(Fetch::body)
            .filter(|_| mailbox.uid_validity == Some(validity as u32));
        let mail = raw.and_then(|raw| MessageParser::new().parse(raw)).ok_or_else(gone)?;
        Ok(mail.attachment(place as u32).ok_or_else(gone)?.contents().to_vec())
    }
}

impl Email {
    /// The place is stored as UIDVALIDITY, the last UID and its time.
    pub(super) async fn watch(&self, inbox: &dyn Inbox) -> Result<()> {
        let (mut session, mailbox) = self.imap.open().await?;
        let can_idle = in_time(PASSING, async { session.capabilities().await.map_err(broke) })
            .await?
            .has_str("IDLE");
        let validity = mailbox.uid_validity.unwrap_or(0);
        let place = |uid: u32, time: i64| Some(format!("{validity} {uid} {time}"));
        let (mut last, not_before) = match numbers(&inbox.place().await?.unwrap_or_default())[..] {
            [known, uid, _] if known == i64::from(validity) => (uid as u32, 0),
            // The server has numbered its mail anew, so the time must do.
            [_, _, time] => (0, time),
            // What came before the first start is not answered.
            _ => {
                let last = mailbox.uid_next.unwrap_or(1).saturating_sub(1);
                inbox.take(Vec::new(), place(last, Timestamp::now().as_second())).await?;
                (last, 0)
            }
        };
        loop {
            let searching = async {
                session.uid_search(format!("UID {}:*", last.saturating_add(1))).await.map_err(broke)
            };
            // The range always holds the newest mail, however old.
            let mut new = Vec::from_iter(
                in_time(PASSING, searching).await?.into_iter().filter(|&uid| uid > last),
            );
            new.sort_unstable();
            for &uid in &new {
                last = uid;
                let Some(head) =
                    fetch(&mut session, uid, "(RFC822.SIZE INTERNALDATE BODY.PEEK[HEADER])")
                        .await?
                else {
                    continue;
                };
                let time = head.internal_date().map_or(not_before, |date| date.timestamp());
                if time >= not_before {
                    let message =
                        self.read(&mut session, &head, &format!("{validity} {uid}"), inbox).await?;
                    inbox.take(Vec::from_iter(message), place(uid, time)).await?;
                }
            }
            // Word of more mail may have come among the other answers.
            let had_news =
                std::iter::from_fn(|| session.unsolicited_responses.try_recv().ok()).count() > 0;
            match (new.is_empty() && !had_news, can_idle) {
                (false, _) => {}
                (true, true) => session = in_time(PASSING, idle(session)).await?,
                (true, false) => tokio::time::sleep(WITHOUT_IDLE).await,
            }
        }
    }

    /// A stranger's mail is fetched only if it is small, and only to check its signature.
    async fn read(
        &self,
        session: &mut Session,
        head: &Fetch,
        place: &str,
        inbox: &dyn Inbox,
    ) -> Result<Option<Incoming>> {
        let Some(headers) = head.header().and_then(|raw| MessageParser::new().parse_headers(raw))
        else {
            return Ok(None);
        };
        let unanswered = |reason: &str| {
            tracing::warn!(mail = place, reason, "a mail is not answered");
            Ok(None)
        };
        let own = self.address.email.as_ref();
        let mut message = match trust::sender(&headers, own, self.trusted_server.as_deref()) {
            Ok(sender) => incoming::from_headers(&headers, sender, place),
            Err(reason) => return unanswered(reason),
        };
        let (size, is_admitted) = (head.size.unwrap_or(0), inbox.admits(&message.sender).await?);
        if size > MAX_STRANGERS_BYTES && !is_admitted {
            return unanswered("it is a stranger's, and large");
        }
        if size > MAX_MAIL_BYTES {
            // None of it is read, and the notice goes only to the address that it names.
            message.content.files.push(incoming::too_large(size));
            return Ok(Some(message));
        }
        let whole = fetch(session, head.uid.unwrap_or(0), "BODY.PEEK[]").await?;
        let Some(raw) = whole.as_ref().and_then(Fetch::body) else { return Ok(None) };
        let age = head.internal_date().map(|date| Timestamp::now().as_second() - date.timestamp());
        match self.verifier.verify(raw, &message.sender).await {
            Verdict::Signed => {}
            Verdict::Unsigned => {
                return unanswered("its sender's domain has not signed it with DKIM");
            }
            Verdict::Unknown if is_admitted && age.is_some_and(|secs| secs < WAIT_FOR_DNS_SECS) => {
                return Err(PASSING.because("a sender's DKIM key cannot be looked up; check DNS"));
            }
            Verdict::Unknown => return unanswered("its DKIM key cannot be looked up"),
        }
        if let Some(mail) = MessageParser::new().parse(raw).filter(|_| is_admitted) {
            message.content = incoming::written(&mail, place);
        }
        Ok(Some(message))
    }
}

async fn idle(session: Session) -> Result<Session> {
    let mut idling = session.idle();
    idling.init().await.map_err(broke)?;
    let (waiting, _interrupt) = idling.wait();
    if let Ok(outcome) = tokio::time::timeout(IDLE, waiting).await {
        outcome.map_err(broke)?;
    }
    idling.done().await.map_err(broke)
}
