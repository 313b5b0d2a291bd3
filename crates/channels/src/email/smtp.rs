//! Sends mail through an SMTP server.

use std::sync::Arc;

use damda_core::channel::{ChannelError, ChannelFault};
use lettre::transport::smtp::authentication::Mechanism;
use lettre::transport::smtp::{AsyncSmtpTransport, AsyncSmtpTransportBuilder, Error};
use lettre::{AsyncTransport, Message, Tokio1Executor};
use url::Url;

use super::credentials::{Credentials, Secret};
use super::timeout::with_timeout;
use crate::error::Result;

type Transport = AsyncSmtpTransport<Tokio1Executor>;

pub(super) struct SmtpClient {
    server: AsyncSmtpTransportBuilder,
    credentials: Arc<Credentials>,
}

impl SmtpClient {
    pub(super) fn new(url: &Url, credentials: Arc<Credentials>) -> Result<Self, String> {
        let (builder, default_port) = match (url.scheme(), url.host_str()) {
            ("smtps", Some(host)) => (Transport::relay(host), 465),
            ("smtp", Some(host)) => (Transport::starttls_relay(host), 587),
            _ => return Err("smtp_url must be smtps://HOST, or smtp://HOST for STARTTLS".into()),
        };
        let builder = builder.map_err(|error| error.to_string())?;
        Ok(Self { server: builder.port(url.port().unwrap_or(default_port)), credentials })
    }

    pub(super) async fn check(&self) -> Result<()> {
        let transport = self.transport().await?;
        let connecting = async { transport.test_connection().await.map_err(smtp_error) };
        with_timeout(ChannelFault::Unsure, connecting).await?;
        Ok(())
    }

    pub(super) async fn send(&self, mail: Message) -> Result<()> {
        let transport = self.transport().await?;
        let sending = async { transport.send(mail).await.map_err(smtp_error) };
        let outcome = with_timeout(ChannelFault::Unsure, sending).await;
        if outcome.as_ref().is_err_and(|error| error.kind == ChannelFault::Unauthorized) {
            self.credentials.forget_token().await;
        }
        outcome.map(drop)
    }

    async fn transport(&self) -> Result<Transport> {
        let (server, secret) = match self.credentials.secret().await? {
            Secret::Password(password) => (self.server.clone(), password),
            Secret::AccessToken(token) => {
                (self.server.clone().authentication(vec![Mechanism::Xoauth2]), token)
            }
        };
        Ok(server.credentials((self.credentials.username.clone(), secret).into()).build())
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
