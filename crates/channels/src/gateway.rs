//! The gateway protocol that Discord and QQ share: one connection, which resumes the stored session
//! if it can.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{ChannelError, ChannelFault, Inbox, Incoming};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use crate::Result;
use crate::socket::{Message, Socket};
use crate::web::text;

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;
const HEARTBEAT_ACK: u64 = 11;

const HELLO_WITHIN: Duration = Duration::from_secs(20);
/// The networks ask for a pause before another identify.
pub(crate) const BEFORE_IDENTIFY: Duration = Duration::from_secs(2);

/// What a closing code calls for.
pub(crate) enum Closed {
    Resume,
    StartAgain,
    Failed(ChannelError),
}

/// Where the two networks differ.
#[async_trait]
pub(crate) trait Dialect: Sync {
    const NETWORK: &str;

    async fn connect(&self, resume_url: Option<&str>) -> Result<Socket>;

    async fn token(&self) -> Result<String>;

    /// What an identify holds beside the token.
    fn identity(&self) -> Value;

    /// `None` for anything that is not a person's message.
    async fn event(&self, kind: &str, data: &Value, bot: &str) -> Result<Option<Incoming>>;

    async fn closed(&self, code: u16) -> Closed;
}

async fn say(socket: &mut Socket, op: u64, data: Value) -> Result<()> {
    socket.send(Message::text(json!({"op": op, "d": data}).to_string())).await
}

async fn forget_session(network: &str, inbox: &dyn Inbox) -> Result<()> {
    inbox.take(Vec::new(), Some(Value::Null.to_string())).await?;
    Err(ChannelFault::Unavailable(Some(BEFORE_IDENTIFY)).because(format!(
        "{network} cannot resume the session, so anything sent meanwhile is lost"
    )))
}

/// The session is stored as `{id, url, seq, bot}`. It ends without a closing frame, which would end
/// the session too.
pub(crate) async fn follow<D: Dialect>(dialect: &D, inbox: &dyn Inbox) -> Result<()> {
    let stored = inbox.place().await?.and_then(|place| serde_json::from_str(&place).ok());
    let mut session: Value = stored.filter(Value::is_object).unwrap_or_default();
    let mut socket = dialect.connect(session["url"].as_str()).await?;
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
            frame = socket.next() => frame?,
            () = sleep_until(next_beat) => return Err(socket.lost("it fell silent")),
        };
        let event: Value = match frame {
            Message::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
            Message::Close(frame) => {
                let code = frame.map_or(0, |frame| frame.code.into());
                return match dialect.closed(code).await {
                    Closed::Resume => Err(socket.lost(format!("it closed with {code}"))),
                    Closed::StartAgain => forget_session(D::NETWORK, inbox).await,
                    Closed::Failed(error) => Err(error),
                };
            }
            _ => continue,
        };
        let data = &event["d"];
        match event["op"].as_u64() {
            Some(HELLO) => {
                interval = Duration::from_millis(
                    data["heartbeat_interval"].as_u64().unwrap_or(0).clamp(100, 120_000),
                );
                let (op, mut greeting) = match session["id"].is_string() {
                    true => (RESUME, json!({"session_id": session["id"], "seq": session["seq"]})),
                    false => (IDENTIFY, dialect.identity()),
                };
                greeting["token"] = dialect.token().await?.into();
                say(&mut socket, op, greeting).await?;
                (is_answered, next_beat) = (true, Instant::now() + interval / 2);
            }
            Some(HEARTBEAT) => say(&mut socket, HEARTBEAT, session["seq"].clone()).await?,
            Some(HEARTBEAT_ACK) => is_answered = true,
            Some(INVALID_SESSION) if *data != true => {
                return forget_session(D::NETWORK, inbox).await;
            }
            Some(RECONNECT | INVALID_SESSION) => return Ok(()),
            Some(DISPATCH) => {
                let kind = text(&event["t"]);
                if kind == "READY" {
                    session = json!({"id": data["session_id"], "url": data["resume_gateway_url"], "bot": data["user"]["id"]});
                }
                if event["s"].is_u64() {
                    session["seq"] = event["s"].clone();
                }
                let message = dialect.event(kind, data, text(&session["bot"])).await?;
                if kind == "READY" || message.is_some() {
                    inbox.take(Vec::from_iter(message), Some(session.to_string())).await?;
                }
            }
            _ => {}
        }
    }
}
