//! One connection to the gateway, which resumes the stored session if it can.

use std::sync::atomic::Ordering;
use std::time::Duration;

use damda_core::channel::{ChannelError, ChannelFault, Inbox};
use futures_util::{SinkExt, StreamExt};
use reqwest::{Method, Upgraded, header};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::Discord;
use crate::Result;
use crate::web::text;

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;
const HEARTBEAT_ACK: u64 = 11;

/// Messages in servers, and direct ones.
const INTENTS: u32 = 1 << 9 | 1 << 12;
const MESSAGE_CONTENT: u32 = 1 << 15;
const HELLO_WITHIN: Duration = Duration::from_secs(20);
/// Discord asks for a pause before another identify.
const BEFORE_IDENTIFY: Duration = Duration::from_secs(2);

type Socket = WebSocketStream<Upgraded>;

fn lost(cause: impl std::fmt::Display) -> ChannelError {
    ChannelFault::Unavailable(None).because(format!("Discord's gateway was lost ({cause})"))
}

async fn say(socket: &mut Socket, op: u64, data: Value) -> Result<()> {
    socket.send(Message::text(json!({"op": op, "d": data}).to_string())).await.map_err(lost)
}

async fn forget_session(inbox: &dyn Inbox) -> Result<()> {
    inbox.take(Vec::new(), Some(Value::Null.to_string())).await?;
    Err(ChannelFault::Unavailable(Some(BEFORE_IDENTIFY))
        .because("Discord cannot resume the session, so anything sent meanwhile is lost"))
}

impl Discord {
    async fn connect(&self, url: &str) -> Result<Socket> {
        let url = format!("http{}", url.strip_prefix("ws").ok_or_else(|| self.web.garbled())?);
        let request =
            self.web.client.get(format!("{}/?v=10&encoding=json", url.trim_end_matches('/')));
        let request = request
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, 13)
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let stream = self
            .web
            .open(request)
            .await?
            .upgrade()
            .await
            .map_err(|error| self.web.broken(error))?;
        Ok(WebSocketStream::from_raw_socket(stream, Role::Client, None).await)
    }

    /// The session is stored as `{id, url, seq, bot}`. It ends without a closing frame, which would
    /// end the session too.
    pub(super) async fn follow_gateway(&self, inbox: &dyn Inbox) -> Result<()> {
        let mut session: Value = inbox
            .place()
            .await?
            .and_then(|place| serde_json::from_str(&place).ok())
            .unwrap_or_default();
        let resuming = match session["url"].as_str() {
            Some(url) => self.connect(url).await.ok(),
            None => None,
        };
        let mut socket = match resuming {
            Some(socket) => socket,
            None => {
                self.connect(text(
                    &self.web.json(self.request(Method::GET, "gateway/bot")).await?["url"],
                ))
                .await?
            }
        };
        let (mut interval, mut is_answered, mut next_beat) =
            (HELLO_WITHIN, false, Instant::now() + HELLO_WITHIN);
        loop {
            let frame = tokio::select! {
                // What has arrived may hold the heartbeat's answer.
                biased;
                () = sleep_until(next_beat), if is_answered => {
                    say(&mut socket, HEARTBEAT, session["seq"].clone()).await?;
                    (is_answered, next_beat) = (false, Instant::now() + interval);
                    continue;
                }
                frame = socket.next() => frame,
                () = sleep_until(next_beat) => return Err(lost("it fell silent")),
            };
            let event: Value = match frame.ok_or_else(|| lost("it ended"))?.map_err(lost)? {
                Message::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
                Message::Close(frame) => {
                    return self.closed(frame.map_or(0, |frame| frame.code.into()), inbox).await;
                }
                _ => continue,
            };
            let data = &event["d"];
            match event["op"].as_u64() {
                Some(HELLO) => {
                    interval = Duration::from_millis(
                        data["heartbeat_interval"].as_u64().unwrap_or(0).clamp(100, 120_000),
                    );
                    (is_answered, next_beat) = (true, Instant::now() + interval / 2);
                    self.sign_in(&mut socket, &session).await?;
                }
                Some(HEARTBEAT) => say(&mut socket, HEARTBEAT, session["seq"].clone()).await?,
                Some(HEARTBEAT_ACK) => is_answered = true,
                Some(INVALID_SESSION) if *data != true => return forget_session(inbox).await,
                Some(RECONNECT | INVALID_SESSION) => return Ok(()),
                Some(DISPATCH) => {
                    let kind = text(&event["t"]);
                    if kind == "READY" {
                        session = json!({"id": data["session_id"], "url": data["resume_gateway_url"], "bot": data["user"]["id"]});
                    }
                    session["seq"] = event["s"].clone();
                    let message = match kind {
                        "MESSAGE_CREATE" => self.message(data, text(&session["bot"])).await?,
                        _ => None,
                    };
                    if kind == "READY" || message.is_some() {
                        inbox.take(Vec::from_iter(message), Some(session.to_string())).await?;
                    }
                }
                _ => {}
            }
        }
    }

    async fn sign_in(&self, socket: &mut Socket, session: &Value) -> Result<()> {
        let token = &self.web.token;
        if session["id"].is_string() {
            return say(
                socket,
                RESUME,
                json!({"token": token, "session_id": session["id"], "seq": session["seq"]}),
            )
            .await;
        }
        let intents = if self.lacks_content.load(Ordering::Relaxed) {
            INTENTS
        } else {
            INTENTS | MESSAGE_CONTENT
        };
        let properties = json!({"os": std::env::consts::OS, "browser": "damda", "device": "damda"});
        say(socket, IDENTIFY, json!({"token": token, "intents": intents, "properties": properties}))
            .await
    }

    async fn closed(&self, code: u16, inbox: &dyn Inbox) -> Result<()> {
        Err(match code {
            4004 => ChannelFault::Unauthorized.because("Discord refused the token; check it"),
            4007 | 4009 => return forget_session(inbox).await,
            4014 if !self.lacks_content.swap(true, Ordering::Relaxed) => ChannelFault::Unavailable(Some(BEFORE_IDENTIFY)).because(
                "the bot lacks the Message Content intent, so it reads only direct messages and mentions",
            ),
            4010..=4014 => ChannelFault::Unauthorized.because(format!("Discord refused the bot's settings ({code})")),
            _ => lost(format!("it closed with {code}")),
        })
    }
}
