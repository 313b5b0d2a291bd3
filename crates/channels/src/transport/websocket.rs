//! A WebSocket, opened through the HTTP client so that both share their TLS and proxy settings.

use std::fmt::Display;

use damda_core::channel::{ChannelError, ChannelFault};
use futures_util::{SinkExt, StreamExt};
use reqwest::{Upgraded, header};
use tokio_tungstenite::WebSocketStream;
pub(crate) use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::http::HttpClient;
use crate::error::Result;

pub(crate) struct WebSocket {
    stream: WebSocketStream<Upgraded>,
    network: &'static str,
}

impl WebSocket {
    pub(crate) async fn connect(http: &HttpClient, url: &str) -> Result<Self> {
        let Some(rest) = url.strip_prefix("ws") else {
            return Err(http.invalid_reply(&"the gateway's URL is not a WebSocket's"));
        };
        let request = http
            .client
            .get(format!("http{rest}"))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, 13)
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = http.send(request).await?;
        let stream = response.upgrade().await.map_err(|error| http.transport_error(error))?;
        let stream = WebSocketStream::from_raw_socket(stream, Role::Client, None).await;
        Ok(Self { stream, network: http.network })
    }

    pub(crate) async fn send(&mut self, message: Message) -> Result<()> {
        self.stream.send(message).await.map_err(|error| self.lost(error))
    }

    /// No message is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> Result<Message> {
        let next = self.stream.next().await.ok_or_else(|| self.lost("it ended"))?;
        next.map_err(|error| self.lost(error))
    }

    /// The error for a lost connection.
    pub(crate) fn lost(&self, cause: impl Display) -> ChannelError {
        ChannelFault::Unavailable(None)
            .because(format!("{}'s gateway was lost ({cause})", self.network))
    }
}
