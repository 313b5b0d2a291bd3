//! One Socket Mode connection. An envelope is acknowledged once its message is stored.

use std::time::Duration;

use damda_core::channel::Inbox;
use serde_json::json;
use tokio::time::timeout;

use super::api::Api;
use super::events::Events;
use super::incoming;
use super::payloads::{Envelope, NETWORK};
use crate::decode;
use crate::error::Result;
use crate::transport::websocket::{Message, WebSocket};

/// After this long a ping is sent, and after as long again the connection is given up.
const SILENCE: Duration = Duration::from_secs(30);

pub(super) async fn listen(api: &Api, events: &Events, inbox: &dyn Inbox) -> Result<()> {
    let bot_id = api.bot().await?.user_id;
    let mut socket = WebSocket::connect(&api.http, &api.socket_url().await?).await?;
    let mut is_pinged = false;
    loop {
        let Ok(message) = timeout(SILENCE, socket.next()).await else {
            if std::mem::replace(&mut is_pinged, true) {
                return Err(socket.lost("it fell silent"));
            }
            socket.send(Message::Ping(Default::default())).await?;
            continue;
        };
        is_pinged = false;
        let Message::Text(text) = message? else { continue };
        let json = decode::parse(text.as_bytes());
        let Some(envelope) = decode::event::<Envelope>(NETWORK, "envelope", &json) else {
            continue;
        };
        match envelope.kind.as_str() {
            // New events wait in the socket meanwhile, so each chat stays in order.
            "hello" => events.catch_up(&bot_id, inbox).await?,
            // Slack replaces each connection every few hours.
            "disconnect" => return Ok(()),
            "events_api" => events.on_event(&envelope.payload["event"], &bot_id, inbox).await?,
            "slash_commands" => {
                if let Some(slash) = decode::event(NETWORK, "command", &envelope.payload) {
                    inbox
                        .take(vec![events.with_names(incoming::command(&slash)).await], None)
                        .await?;
                }
            }
            _ => {}
        }
        if let Some(id) = envelope.envelope_id {
            socket.send(Message::text(json!({"envelope_id": id}).to_string())).await?;
        }
    }
}
