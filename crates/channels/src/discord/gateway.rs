//! Discord's part of the gateway protocol.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use damda_core::channel::{ChannelFault, Incoming};
use moka::sync::Cache;
use serde_json::{Value, json};

use super::api::Api;
use super::incoming::{self, MESSAGE_CREATE, Thread};
use super::payloads::{GatewayLocation, NETWORK};
use crate::error::Result;
use crate::transport::gateway::{CloseAction, Gateway, IDENTIFY_DELAY};
use crate::transport::websocket::WebSocket;

const GUILD_MESSAGES_INTENT: u32 = 1 << 9;
const DIRECT_MESSAGES_INTENT: u32 = 1 << 12;
/// This intent is privileged: the bot's owner has to turn it on.
const MESSAGE_CONTENT_INTENT: u32 = 1 << 15;
const MAX_CACHED_CHANNELS: u64 = 10_000;

pub(super) struct DiscordGateway {
    api: Arc<Api>,
    /// For each channel's id, its details if it is a thread.
    threads: Cache<String, Option<Thread>>,
    /// Set once Discord has refused the Message Content intent.
    lacks_content_intent: AtomicBool,
}

impl DiscordGateway {
    pub(super) fn new(api: Arc<Api>) -> Self {
        Self { api, threads: Cache::new(MAX_CACHED_CHANNELS), lacks_content_intent: false.into() }
    }

    async fn thread(&self, channel_id: &str) -> Result<Option<Thread>> {
        if let Some(cached) = self.threads.get(channel_id) {
            return Ok(cached);
        }
        let thread = self.api.channel(channel_id).await?.and_then(Thread::of);
        self.threads.insert(channel_id.into(), thread.clone());
        Ok(thread)
    }

    async fn connect_to(&self, url: &str) -> Result<WebSocket> {
        let url = format!("{}/?v=10&encoding=json", url.trim_end_matches('/'));
        WebSocket::connect(&self.api.http, &url).await
    }
}

#[async_trait]
impl Gateway for DiscordGateway {
    fn network(&self) -> &'static str {
        NETWORK
    }

    async fn connect(&self, resume_url: Option<&str>) -> Result<WebSocket> {
        if let Some(url) = resume_url
            && let Ok(socket) = self.connect_to(url).await
        {
            return Ok(socket);
        }
        let reply = self.api.get("gateway/bot").await?;
        let location: GatewayLocation = self.api.http.decode(&reply)?;
        self.connect_to(&location.url).await
    }

    async fn token(&self) -> Result<String> {
        Ok(self.api.http.secret.clone())
    }

    fn identify(&self) -> Value {
        let mut intents = GUILD_MESSAGES_INTENT | DIRECT_MESSAGES_INTENT;
        if !self.lacks_content_intent.load(Ordering::Relaxed) {
            intents |= MESSAGE_CONTENT_INTENT;
        }
        let properties = json!({"os": std::env::consts::OS, "browser": "damda", "device": "damda"});
        json!({"intents": intents, "properties": properties})
    }

    async fn on_event(&self, name: &str, data: &Value, bot_id: &str) -> Result<Option<Incoming>> {
        if name != MESSAGE_CREATE {
            return Ok(None);
        }
        let Some(mut message) = incoming::message(data, bot_id) else { return Ok(None) };
        if message.address.is_group
            && let Some(thread) = self.thread(&message.address.chat).await?
        {
            thread.apply_to(&mut message.address);
        }
        Ok(Some(message))
    }

    async fn on_close(&self, code: u16) -> CloseAction {
        CloseAction::Fail(match code {
            4004 => ChannelFault::Unauthorized.because("Discord refused the token; check it"),
            4007 | 4009 => return CloseAction::NewSession,
            // The next connection does without the privileged intent.
            4014 if !self.lacks_content_intent.swap(true, Ordering::Relaxed) => {
                ChannelFault::Unavailable(Some(IDENTIFY_DELAY)).because(
                    "the bot lacks the Message Content intent, so it reads only direct messages \
                     and mentions",
                )
            }
            4010..=4014 => ChannelFault::Unauthorized
                .because(format!("Discord refused the bot's settings ({code})")),
            _ => return CloseAction::Resume,
        })
    }
}
