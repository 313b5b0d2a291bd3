//! Runs one connection in Stream mode, which is opened with a single-use ticket.

use std::time::Duration;

use damda_core::channel::Inbox;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::incoming;
use super::payloads::{Frame, NETWORK, StreamTicket};
use crate::decode;
use crate::error::Result;
use crate::transport::app_client::AppClient;
use crate::transport::http::url_encode;
use crate::transport::websocket::{Message, WebSocket};

const MESSAGES_TOPIC: &str = "/v1.0/im/bot/messages/get";
const PING_INTERVAL: Duration = Duration::from_secs(20);

pub(super) async fn listen(app: &AppClient, inbox: &dyn Inbox) -> Result<()> {
    let mut socket = connect(app).await?;
    let mut has_heard_since_ping = true;
    let mut next_ping = Instant::now() + PING_INTERVAL;
    loop {
        let message = tokio::select! {
            biased;
            message = socket.next() => message?,
            () = sleep_until(next_ping) => {
                if !has_heard_since_ping {
                    return Err(socket.lost("it fell silent"));
                }
                socket.send(Message::Ping(Default::default())).await?;
                has_heard_since_ping = false;
                next_ping = Instant::now() + PING_INTERVAL;
                continue;
            }
        };
        has_heard_since_ping = true;
        let Message::Text(text) = message else { continue };
        let json = decode::parse(text.as_bytes());
        let Some(frame) = decode::event::<Frame>(NETWORK, "frame", &json) else { continue };
        let topic = decode::require(NETWORK, "frame", "headers.topic", frame.headers.topic);
        let response = match (frame.kind.as_str(), topic.as_deref()) {
            // This is routine. Nothing more will come here, so the next connection opens at once.
            ("SYSTEM", Some("disconnect")) => return Ok(()),
            ("SYSTEM", Some("ping")) => decode::embedded(&frame.data),
            ("CALLBACK", topic) => {
                if topic == Some(MESSAGES_TOPIC)
                    && let Some(message) = incoming::message(&decode::embedded(&frame.data))
                {
                    inbox.take(vec![message], None).await?;
                }
                json!({"response": null})
            }
            ("EVENT", _) => json!({"status": "SUCCESS"}),
            _ => continue,
        };
        let ack = ack(frame.headers.message_id.as_deref(), &response);
        socket.send(Message::text(ack.to_string())).await?;
    }
}

async fn connect(app: &AppClient) -> Result<WebSocket> {
    let http = &app.http;
    let body = json!({
        "clientId": app.app_id,
        "clientSecret": http.secret,
        "ua": concat!("damda/", env!("CARGO_PKG_VERSION")),
        "subscriptions": [{"type": "CALLBACK", "topic": MESSAGES_TOPIC}],
    });
    let url = format!("{}/v1.0/gateway/connections/open", http.base_url);
    let StreamTicket { endpoint, ticket } = http.decode(&app.sign_in(url, &body).await?)?;
    WebSocket::connect(http, &format!("{endpoint}?ticket={}", url_encode(&ticket))).await
}

fn ack(frame_id: Option<&str>, response: &Value) -> Value {
    let headers = json!({"messageId": frame_id, "contentType": "application/json"});
    json!({"code": 200, "message": "OK", "headers": headers, "data": response.to_string()})
}
