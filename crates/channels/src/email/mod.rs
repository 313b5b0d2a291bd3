//! Email: IMAP in and SMTP out, both over TLS.

mod dkim;
mod imap;
mod incoming;
mod trust;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Channel, ChannelError, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending,
    Upload, plain_text,
};
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Mailbox, MultiPart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::{self, AsyncSmtpTransport};
use lettre::{AsyncTransport, Message, Tokio1Executor};
use tokio::sync::Semaphore;

use crate::{Account, Result, html, needed};

const DEADLINE: Duration = Duration::from_secs(300);
/// Servers allow an account few connections.
const CONNECTIONS: usize = 4;

struct Email {
    address: Mailbox,
    trusted_server: Option<String>,
    verifier: dkim::Verifier,
    imap: imap::Server,
    smtp: AsyncSmtpTransport<Tokio1Executor>,
    connections: Semaphore,
}

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let address = needed("address", account.address)?;
    let address: Mailbox = address.parse().map_err(|_| "address is not an email address")?;
    let username = account.username.unwrap_or_else(|| address.email.to_string());
    let password = needed("password_env or password", account.password)?;
    let (imap_url, smtp_url) =
        (needed("imap_url", account.imap_url)?, needed("smtp_url", account.smtp_url)?);
    let (smtp, port) = match (smtp_url.scheme(), smtp_url.host_str()) {
        ("smtps", Some(host)) => (AsyncSmtpTransport::<Tokio1Executor>::relay(host), 465),
        ("smtp", Some(host)) => (AsyncSmtpTransport::<Tokio1Executor>::starttls_relay(host), 587),
        _ => return Err("smtp_url must be smtps://HOST, or smtp://HOST for STARTTLS".into()),
    };
    let smtp = smtp.map_err(|error| error.to_string())?.port(smtp_url.port().unwrap_or(port));
    Ok(Box::new(Email {
        address,
        trusted_server: account.trusted_server,
        verifier: dkim::Verifier::new(account.dns_server)?,
        smtp: smtp.credentials(Credentials::new(username.clone(), password.clone())).build(),
        imap: imap::Server::new(&imap_url, username, password)?,
        connections: Semaphore::new(CONNECTIONS),
    }))
}

fn refused(error: smtp::Error) -> ChannelError {
    let kind = match error.status().map(u16::from) {
        Some(530 | 534 | 535) => ChannelFault::Unauthorized,
        Some(500..) => ChannelFault::Rejected,
        _ => ChannelFault::Unavailable(None),
    };
    kind.because(format!("the SMTP server failed ({error})"))
}

fn unfit(error: impl std::fmt::Display) -> ChannelError {
    ChannelFault::Rejected.because(format!("the mail cannot be written ({error})"))
}

impl Email {
    fn mail(&self, to: &Address, content: &Outgoing, key: &str) -> Result<Message> {
        let subject = to.subject.as_deref().unwrap_or_default();
        let is_reply = subject.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("re:"));
        let (thread, domain) =
            (to.thread.as_deref().unwrap_or_default(), self.address.email.domain());
        let header = |name, value: &str| {
            HeaderValue::new(HeaderName::new_from_ascii_str(name), value.into())
        };
        let mut mail = Message::builder()
            .from(self.address.clone())
            .to(to.chat.parse().map_err(unfit)?)
            .subject(if is_reply { subject.into() } else { format!("Re: {subject}") })
            .message_id(Some(format!("<{}{thread}.{key}@{domain}>", incoming::OWN_ID)))
            .raw_header(header("Auto-Submitted", "auto-replied"))
            .raw_header(header("X-Auto-Response-Suppress", "All"));
        if !to.message.is_empty() {
            mail = mail
                .in_reply_to(format!("<{}>", to.message))
                .references(format!("<{}>", to.message));
        }
        let body = match content {
            Outgoing::Text(spans) => {
                MultiPart::alternative_plain_html(plain_text(spans), html::write(spans, "<br>\n"))
            }
            Outgoing::File(Upload { name, mime, data, .. }) => {
                let kind = ContentType::parse(mime).map_err(unfit)?;
                MultiPart::mixed()
                    .singlepart(Attachment::new(name.clone()).body(data.to_vec(), kind))
            }
        };
        mail.multipart(body).map_err(unfit)
    }
}

/// `late` is what running out of time means.
async fn in_time<T>(late: ChannelFault, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(DEADLINE, work).await;
    outcome.map_err(|_| late.because("the mail server did not answer in time"))?
}

#[async_trait]
impl Channel for Email {
    fn manner(&self) -> Manner {
        Manner {
            max_text: 1_000_000,
            max_download_bytes: imap::MAX_MAIL_BYTES.into(),
            sends_a_sec: 20,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        self.imap.open().await?;
        in_time(ChannelFault::Unsure, async { self.smtp.test_connection().await.map_err(refused) })
            .await?;
        Ok(format!("signed in to IMAP and SMTP as {}", self.address.email))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        self.watch(inbox).await
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let _connection = self.connections.acquire().await;
        let bytes = self.imap.attachment(&file.locator).await?;
        out.write_all(&bytes).map_err(|error| ChannelFault::Unavailable(None).because(error))
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let (mail, _connection) =
            (self.mail(to, content, sending.key)?, self.connections.acquire().await);
        in_time(ChannelFault::Unsure, async {
            self.smtp.send(mail).await.map(|_| None).map_err(refused)
        })
        .await
    }
}
