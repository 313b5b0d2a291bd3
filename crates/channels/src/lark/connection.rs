//! One long connection: pings, and an ack for each event once it is stored.

use std::time::Duration;

use damda_core::channel::Inbox;
use prost::Message as _;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::frame::{CONTROL, DATA, Fragments, Frame};
use super::{Lark, incoming};
use crate::Result;
use crate::socket::{Message, Socket};
use crate::web::{number, text};

const USUAL_PING_INTERVAL: Duration = Duration::from_secs(120);
const PONG_WITHIN: Duration = Duration::from_secs(20);

fn ping_interval(config: &Value) -> Option<Duration> {
    number(&config["PingInterval"])
        .map(|secs| Duration::from_secs(secs.clamp(1, 600).unsigned_abs()))
}

async fn say(socket: &mut Socket, frame: Frame) -> Result<()> {
    socket.send(Message::binary(frame.encode_to_vec())).await
}

impl Lark {
    pub(super) async fn follow_connection(&self, inbox: &dyn Inbox) -> Result<()> {
        let (web, (bot, _)) = (&self.0.web, self.bot().await?);
        let credentials = json!({"AppID": self.0.id, "AppSecret": web.token});
        let endpoint = &self
            .0
            .sign_in(format!("{}/callback/ws/endpoint", web.base), &credentials)
            .await?["data"];
        let url = Url::parse(text(&endpoint["URL"])).map_err(|_| web.garbled())?;
        let service = url
            .query_pairs()
            .find(|(name, _)| name == "service_id")
            .and_then(|(_, id)| id.parse().ok());
        let (mut socket, mut fragments) =
            (Socket::open(web, url.as_str()).await?, Fragments::default());
        let mut interval = ping_interval(&endpoint["ClientConfig"]).unwrap_or(USUAL_PING_INTERVAL);
        let (mut next_ping, mut answer_by) = (Instant::now(), None);
        loop {
            let frame = tokio::select! {
                biased;
                () = sleep_until(next_ping) => {
                    say(&mut socket, Frame::ping(service.unwrap_or(0))).await?;
                    next_ping = Instant::now() + interval;
                    answer_by.get_or_insert(Instant::now() + PONG_WITHIN);
                    continue;
                }
                frame = socket.next() => frame?,
                () = sleep_until(answer_by.unwrap_or(next_ping)), if answer_by.is_some() => {
                    return Err(socket.lost("it fell silent"));
                }
            };
            answer_by = None;
            let Message::Binary(bytes) = frame else { continue };
            let (Ok(frame), began) = (Frame::decode(bytes), Instant::now()) else { continue };
            let read = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap_or_default();
            match frame.method {
                CONTROL => interval = ping_interval(&read(frame.body())).unwrap_or(interval),
                DATA => {
                    let Some(event) = fragments.add(&frame) else { continue };
                    if let Some(message) = incoming::message(&read(&event), &bot) {
                        inbox.take(vec![message], None).await?;
                    }
                    say(&mut socket, frame.into_ack(began.elapsed().as_millis())).await?;
                }
                _ => {}
            }
        }
    }
}
