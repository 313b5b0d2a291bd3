//! Sends mail through an SMTP server.

use damda_core::channel::{ChannelError, ChannelFault};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::{AsyncSmtpTransport, Error};
use lettre::{AsyncTransport, Message, Tokio1Executor};
use url::Url;

use super::timeout::with_timeout;
use crate::error::Result;

type Transport = AsyncSmtpTransport<Tokio1Executor>;

pub(super) struct SmtpClient {
    transport: Transport,
}

impl SmtpClient {
    pub(super) fn new(url: &Url, username: String, password: String) -> Result<Self, String> {
        let (builder, default_port) = match (url.scheme(), url.host_str()) {
            ("smtps", Some(host)) => (Transport::relay(host), 465),
            ("smtp", Some(host)) => (Transport::starttls_relay(host), 587),
            _ => return Err("smtp_url must be smtps://HOST, or smtp://HOST for STARTTLS".into()),
        };
        let transport = builder
            .map_err(|error| error.to_string())?
            .port(url.port().unwrap_or(default_port))
            .credentials(Credentials::new(username, password))
            .build();
        Ok(Self { transport })
    }

    pub(super) async fn check(&self) -> Result<()> {
        let connecting = async { self.transport.test_connection().await.map_err(smtp_error) };
        with_timeout(ChannelFault::Unsure, connecting).await?;
        Ok(())
    }

    pub(super) async fn send(&self, mail: Message) -> Result<()> {
        let sending = async { self.transport.send(mail).await.map_err(smtp_error) };
        with_timeout(ChannelFault::Unsure, sending).await?;
        Ok(())
    }
}

fn smtp_error(error: Error) -> ChannelError {
    let kind = match error.status().map(u16::from) {
        Some(530 | 534 | 535) => ChannelFault::Unauthorized,
        Some(500..) => ChannelFault::Rejected,
        _ => ChannelFault::Unavailable(None),
    };
    kind.because(format!("the SMTP server failed ({error})"))
}
