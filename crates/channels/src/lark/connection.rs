//! Runs one long connection. It sends pings, and acknowledges each event once that is stored.

use std::time::Duration;

use damda_core::channel::Inbox;
use prost::Message as _;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::api::Api;
use super::frame::{CONTROL, DATA, Frame, Reassembler};
use super::incoming;
use super::payloads::{ClientConfig, Endpoint, Reply};
use crate::decode;
use crate::error::Result;
use crate::transport::app_client::AppClient;
use crate::transport::websocket::{Message, WebSocket};

const DEFAULT_PING_INTERVAL: Duration = Duration::from_secs(120);
const PONG_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) async fn listen(api: &Api, inbox: &dyn Inbox) -> Result<()> {
    let http = &api.app.http;
    let bot_id = api.bot().await?.open_id;
    let endpoint = endpoint(&api.app).await?;
    let url =
        Url::parse(&endpoint.url).map_err(|_| http.invalid_reply(&"`data.URL` is malformed"))?;
    let service_id = service_id(&url).unwrap_or(0);
    let mut socket = WebSocket::connect(http, url.as_str()).await?;
    let mut reassembler = Reassembler::default();
    let mut interval = ping_interval(&endpoint.client_config).unwrap_or(DEFAULT_PING_INTERVAL);
    let mut next_ping = Instant::now();
    let mut pong_deadline = None;
    loop {
        let message = tokio::select! {
            biased;
            () = sleep_until(next_ping) => {
                send(&mut socket, Frame::ping(service_id)).await?;
                next_ping = Instant::now() + interval;
                pong_deadline.get_or_insert(Instant::now() + PONG_TIMEOUT);
                continue;
            }
            message = socket.next() => message?,
            () = sleep_until(pong_deadline.unwrap_or(next_ping)), if pong_deadline.is_some() => {
                return Err(socket.lost("it fell silent"));
            }
        };
        // Any message shows that the connection is alive.
        pong_deadline = None;
        let received_at = Instant::now();
        let Message::Binary(bytes) = message else { continue };
        let Ok(frame) = Frame::decode(bytes) else {
            tracing::warn!(network = http.network, "a frame is not protobuf, and is skipped");
            continue;
        };
        match frame.method {
            // A pong may carry new settings.
            CONTROL => {
                let config = decode::best_effort(&decode::parse(frame.body()));
                interval = ping_interval(&config).unwrap_or(interval);
            }
            DATA => {
                let Some(event) = reassembler.add(&frame) else { continue };
                if let Some(message) = incoming::message(&decode::parse(&event), &bot_id) {
                    inbox.take(vec![message], None).await?;
                }
                send(&mut socket, frame.into_ack(received_at.elapsed())).await?;
            }
            _ => {}
        }
    }
}

async fn endpoint(app: &AppClient) -> Result<Endpoint> {
    let url = format!("{}/callback/ws/endpoint", app.http.base_url);
    let credentials = json!({"AppID": app.app_id, "AppSecret": app.http.secret});
    let reply = app.sign_in(url, &credentials).await?;
    Ok(app.http.decode::<Reply<Endpoint>>(&reply)?.data)
}

fn service_id(url: &Url) -> Option<i32> {
    let (_, id) = url.query_pairs().find(|(name, _)| name == "service_id")?;
    id.parse().ok()
}

fn ping_interval(config: &ClientConfig) -> Option<Duration> {
    Some(Duration::from_secs(config.ping_interval_secs?.0.clamp(1, 600).unsigned_abs()))
}

async fn send(socket: &mut WebSocket, frame: Frame) -> Result<()> {
    socket.send(Message::binary(frame.encode_to_vec())).await
}
