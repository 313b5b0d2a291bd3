//! A WebSocket, opened through the HTTP client so that both share their TLS and proxy settings.

use std::fmt::Display;

use damda_core::channel::{ChannelError, ChannelFault};
use futures_util::{SinkExt, StreamExt};
use reqwest::{Upgraded, header};
use tokio_tungstenite::WebSocketStream;
pub(crate) use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::Result;
use crate::web::Web;

pub(crate) struct Socket {
    stream: WebSocketStream<Upgraded>,
    network: &'static str,
}

impl Socket {
    pub(crate) async fn open(web: &Web, url: &str) -> Result<Self> {
        let url = format!("http{}", url.strip_prefix("ws").ok_or_else(|| web.garbled())?);
        let request = web
            .client
            .get(url)
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, 13)
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let stream = web.open(request).await?.upgrade().await.map_err(|error| web.broken(error))?;
        let stream = WebSocketStream::from_raw_socket(stream, Role::Client, None).await;
        Ok(Self { stream, network: web.network })
    }

    pub(crate) async fn send(&mut self, message: Message) -> Result<()> {
        self.stream.send(message).await.map_err(|error| self.lost(error))
    }

    /// Nothing is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> Result<Message> {
        let next = self.stream.next().await.ok_or_else(|| self.lost("it ended"))?;
        next.map_err(|error| self.lost(error))
    }

    pub(crate) fn lost(&self, cause: impl Display) -> ChannelError {
        ChannelFault::Unavailable(None)
            .because(format!("{}'s gateway was lost ({cause})", self.network))
    }
}
