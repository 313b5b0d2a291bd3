//! The gateway protocol that Discord and QQ share: one WebSocket, with heartbeats and a session
//! that a later connection can resume.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{ChannelError, ChannelFault, Inbox, Incoming};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::websocket::{Message, WebSocket};
use crate::decode;
use crate::error::Result;

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;
const HEARTBEAT_ACK: u64 = 11;

const HELLO_TIMEOUT: Duration = Duration::from_secs(20);
/// Used if the hello cannot be read. It is shorter than either network's usual interval.
const FALLBACK_HEARTBEAT_MILLIS: u64 = 20_000;
/// The networks ask for a pause before another identify.
pub(crate) const IDENTIFY_DELAY: Duration = Duration::from_secs(2);

/// The parts of the protocol in which the two networks differ.
#[async_trait]
pub(crate) trait Gateway: Sync {
    fn network(&self) -> &'static str;

    async fn connect(&self, resume_url: Option<&str>) -> Result<WebSocket>;

    async fn token(&self) -> Result<String>;

    /// Gives the fields of an identify, apart from the token.
    fn identify(&self) -> Value;

    /// Gives the people's messages that an event brings.
    async fn on_event(&self, name: &str, data: &Value, bot_id: &str) -> Result<Vec<Incoming>>;

    async fn on_close(&self, code: u16) -> CloseAction;
}

/// What to do after the gateway has closed the connection.
pub(crate) enum CloseAction {
    Resume,
    NewSession,
    Fail(ChannelError),
}

#[derive(Deserialize)]
struct Frame {
    op: u64,
    #[serde(rename = "d", default)]
    data: Value,
    #[serde(rename = "s")]
    sequence: Option<u64>,
    #[serde(rename = "t")]
    event_name: Option<String>,
}

#[derive(Deserialize)]
struct Hello {
    heartbeat_interval: u64,
}

#[derive(Deserialize)]
struct Ready {
    session_id: String,
    /// Only Discord sends this.
    resume_gateway_url: Option<String>,
    user: ReadyUser,
}

#[derive(Deserialize)]
struct ReadyUser {
    id: String,
}

/// What a later connection needs in order to resume. Its JSON is the channel's stored cursor.
#[derive(Default, Serialize, Deserialize)]
struct Session {
    id: Option<String>,
    url: Option<String>,
    bot: Option<String>,
    seq: Option<u64>,
}

/// Runs one connection, which resumes the stored session if there is one. It never sends a close
/// frame, because that would end the session too.
pub(crate) async fn listen(gateway: &dyn Gateway, inbox: &dyn Inbox) -> Result<()> {
    let cursor = inbox.place().await?.unwrap_or_default();
    let mut session: Session = decode::best_effort(&decode::parse(cursor.as_bytes()));
    let mut socket = gateway.connect(session.url.as_deref()).await?;
    // Until the hello comes, it is awaited in the same way as a heartbeat's ack.
    let mut interval = HELLO_TIMEOUT;
    let mut next_heartbeat = Instant::now() + HELLO_TIMEOUT;
    let mut is_acked = false;
    loop {
        let message = tokio::select! {
            // The socket is read before the timeout is checked, because the ack may be waiting.
            biased;
            () = sleep_until(next_heartbeat), if is_acked => {
                send(&mut socket, HEARTBEAT, session.seq.into()).await?;
                is_acked = false;
                next_heartbeat = Instant::now() + interval;
                continue;
            }
            message = socket.next() => message?,
            () = sleep_until(next_heartbeat) => return Err(socket.lost("it fell silent")),
        };
        let json = match message {
            Message::Text(text) => decode::parse(text.as_bytes()),
            Message::Close(frame) => {
                let code = frame.map_or(0, |frame| frame.code.into());
                return match gateway.on_close(code).await {
                    CloseAction::Resume => Err(socket.lost(format!("it closed with {code}"))),
                    CloseAction::NewSession => forget_session(gateway, inbox).await,
                    CloseAction::Fail(error) => Err(error),
                };
            }
            _ => continue,
        };
        let Some(frame) = decode::event::<Frame>(gateway.network(), "frame", &json) else {
            continue;
        };
        match frame.op {
            HELLO => {
                interval = heartbeat_interval(gateway.network(), &frame.data);
                sign_in(gateway, &mut socket, &session).await?;
                is_acked = true;
                next_heartbeat = Instant::now() + interval / 2;
            }
            HEARTBEAT => send(&mut socket, HEARTBEAT, session.seq.into()).await?,
            HEARTBEAT_ACK => is_acked = true,
            // Its data says whether the session can still be resumed.
            INVALID_SESSION if frame.data != true => return forget_session(gateway, inbox).await,
            RECONNECT | INVALID_SESSION => return Ok(()),
            DISPATCH => dispatch(gateway, inbox, &mut session, &frame).await?,
            _ => {}
        }
    }
}

fn heartbeat_interval(network: &str, hello: &Value) -> Duration {
    let hello = decode::event::<Hello>(network, "hello", hello);
    let millis = hello.map_or(FALLBACK_HEARTBEAT_MILLIS, |hello| hello.heartbeat_interval);
    Duration::from_millis(millis.clamp(100, 120_000))
}

async fn sign_in(gateway: &dyn Gateway, socket: &mut WebSocket, session: &Session) -> Result<()> {
    let (op, mut data) = match &session.id {
        Some(id) => (RESUME, json!({"session_id": id, "seq": session.seq})),
        None => (IDENTIFY, gateway.identify()),
    };
    data["token"] = gateway.token().await?.into();
    send(socket, op, data).await
}

/// Stores a message together with the session that has reached it.
async fn dispatch(
    gateway: &dyn Gateway,
    inbox: &dyn Inbox,
    session: &mut Session,
    frame: &Frame,
) -> Result<()> {
    let network = gateway.network();
    let name = decode::require(network, "frame", "t", frame.event_name.as_deref());
    let name = name.unwrap_or_default();
    let is_ready = name == "READY";
    if is_ready {
        let ready = decode::event::<Ready>(network, name, &frame.data);
        *session = ready.map(Session::from).unwrap_or_default();
    }
    session.seq = frame.sequence.or(session.seq);
    let bot_id = session.bot.as_deref().unwrap_or_default();
    let messages = gateway.on_event(name, &frame.data, bot_id).await?;
    if is_ready || !messages.is_empty() {
        inbox.take(messages, Some(json!(session).to_string())).await?;
    }
    Ok(())
}

async fn forget_session(gateway: &dyn Gateway, inbox: &dyn Inbox) -> Result<()> {
    inbox.take(Vec::new(), Some(Value::Null.to_string())).await?;
    Err(ChannelFault::Unavailable(Some(IDENTIFY_DELAY)).because(format!(
        "{} cannot resume the session, so what was sent meanwhile may be lost",
        gateway.network()
    )))
}

async fn send(socket: &mut WebSocket, op: u64, data: Value) -> Result<()> {
    socket.send(Message::text(json!({"op": op, "d": data}).to_string())).await
}

impl From<Ready> for Session {
    fn from(ready: Ready) -> Self {
        Self {
            id: Some(ready.session_id),
            url: ready.resume_gateway_url,
            bot: Some(ready.user.id),
            seq: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(cursor: &str) -> Session {
        decode::best_effort(&decode::parse(cursor.as_bytes()))
    }

    #[test]
    fn the_stored_session_keeps_its_format() {
        let cursor = r#"{"id":"abc","url":null,"bot":"999","seq":12}"#;
        assert_eq!(json!(session(cursor)).to_string(), cursor);
        assert_eq!(session("null").id, None);
    }

    #[test]
    fn the_heartbeat_interval_is_bounded_and_has_a_fallback() {
        for (asked, millis) in [(json!(41_250), 41_250), (json!(0), 100), (json!("soon"), 20_000)] {
            let interval = heartbeat_interval("Test", &json!({"heartbeat_interval": asked}));
            assert_eq!(interval, Duration::from_millis(millis));
        }
    }
}
