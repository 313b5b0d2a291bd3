//! One connection in Stream mode, opened with a ticket that works once.

use std::time::Duration;

use damda_core::channel::Inbox;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::{DingTalk, incoming};
use crate::Result;
use crate::socket::{Message, Socket};
use crate::web::{given, nested, segment, text};

const MESSAGES: &str = "/v1.0/im/bot/messages/get";
const PING_EVERY: Duration = Duration::from_secs(20);

impl DingTalk {
    async fn connect(&self) -> Result<Socket> {
        let web = &self.0.web;
        let body = json!({
            "clientId": self.0.id,
            "clientSecret": web.token,
            "ua": concat!("damda/", env!("CARGO_PKG_VERSION")),
            "subscriptions": [{"type": "CALLBACK", "topic": MESSAGES}],
        });
        let opened =
            self.0.sign_in(format!("{}/v1.0/gateway/connections/open", web.base), &body).await?;
        let ticket = given(&opened["ticket"]).ok_or_else(|| web.garbled())?;
        Socket::open(web, &format!("{}?ticket={}", text(&opened["endpoint"]), segment(ticket)))
            .await
    }

    pub(super) async fn follow_stream(&self, inbox: &dyn Inbox) -> Result<()> {
        let mut socket = self.connect().await?;
        let (mut is_alive, mut next_ping) = (true, Instant::now() + PING_EVERY);
        loop {
            let frame = tokio::select! {
                biased;
                frame = socket.next() => frame?,
                () = sleep_until(next_ping) => {
                    if !std::mem::take(&mut is_alive) {
                        return Err(socket.lost("it fell silent"));
                    }
                    socket.send(Message::Ping(Default::default())).await?;
                    next_ping = Instant::now() + PING_EVERY;
                    continue;
                }
            };
            is_alive = true;
            let Message::Text(frame) = frame else { continue };
            let frame: Value = serde_json::from_str(&frame).unwrap_or_default();
            let data = match (text(&frame["type"]), text(&frame["headers"]["topic"])) {
                // Routine. Nothing more comes here, so the next connection is opened at once.
                ("SYSTEM", "disconnect") => return Ok(()),
                ("SYSTEM", "ping") => nested(&frame["data"]),
                ("CALLBACK", topic) => {
                    if let Some(message) =
                        incoming::message(&nested(&frame["data"])).filter(|_| topic == MESSAGES)
                    {
                        inbox.take(vec![message], None).await?;
                    }
                    json!({"response": null})
                }
                ("EVENT", _) => json!({"status": "SUCCESS"}),
                _ => continue,
            };
            let headers = json!({"messageId": frame["headers"]["messageId"], "contentType": "application/json"});
            let ack =
                json!({"code": 200, "message": "OK", "headers": headers, "data": data.to_string()});
            socket.send(Message::text(ack.to_string())).await?;
        }
    }
}
