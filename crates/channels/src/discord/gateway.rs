//! Discord's part of the gateway protocol.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{ChannelFault, Incoming};
use moka::sync::Cache;
use reqwest::Method;
use serde_json::{Value, json};

use super::api::Api;
use super::commands;
use super::incoming::{self, MESSAGE_CREATE, Thread};
use super::payloads::{GatewayLocation, Interaction, NETWORK, Role};
use crate::bookmarks::Bookmarks;
use crate::decode;
use crate::error::Result;
use crate::transport::gateway::{CloseAction, Gateway, IDENTIFY_DELAY};
use crate::transport::websocket::WebSocket;

const GUILD_MESSAGES_INTENT: u32 = 1 << 9;
const DIRECT_MESSAGES_INTENT: u32 = 1 << 12;
/// This intent is privileged: the bot's owner has to turn it on.
const MESSAGE_CONTENT_INTENT: u32 = 1 << 15;
const MAX_CACHED_CHANNELS: u64 = 10_000;
/// The role is made anew when the bot is added to its server again.
const ROLE_KEPT: Duration = Duration::from_secs(600);
const MAX_CHATS_CAUGHT_UP: usize = 100;
const MAX_PAGES_CAUGHT_UP: usize = 10;
const PAGE: usize = 100;
const ACKNOWLEDGE_WITHIN: Duration = Duration::from_secs(3);

pub(super) struct DiscordGateway {
    api: Arc<Api>,
    /// For each channel's id, its details if it is a thread.
    threads: Cache<String, Option<Thread>>,
    /// For each server's id, the role that Discord has made for the bot there.
    roles: Cache<String, Option<String>>,
    /// Each is a message's id, with zeros before it, and the id of its server if it has one.
    bookmarks: Bookmarks,
    /// Set once Discord has refused the Message Content intent.
    lacks_content_intent: AtomicBool,
}

impl DiscordGateway {
    pub(super) fn new(api: Arc<Api>, bookmarks: Bookmarks) -> Self {
        Self {
            api,
            threads: Cache::new(MAX_CACHED_CHANNELS),
            roles: Cache::builder()
                .max_capacity(MAX_CACHED_CHANNELS)
                .time_to_live(ROLE_KEPT)
                .build(),
            bookmarks,
            lacks_content_intent: false.into(),
        }
    }

    /// It is asked for only when a message mentions some role.
    async fn bot_role(&self, message: &Value, bot_id: &str) -> Result<Option<String>> {
        let has_roles = message["mention_roles"].as_array().is_some_and(|roles| !roles.is_empty());
        let Some(guild) = message["guild_id"].as_str().filter(|_| has_roles) else {
            return Ok(None);
        };
        if let Some(cached) = self.roles.get(guild) {
            return Ok(cached);
        }
        let roles = self.api.list(&format!("guilds/{guild}/roles")).await?;
        let role = decode::events::<Role>(NETWORK, "role", &roles).into_iter().find(|role| {
            role.tags.as_ref().is_some_and(|tags| tags.bot_id.as_deref() == Some(bot_id))
        });
        let role = role.map(|role| role.id);
        self.roles.insert(guild.into(), role.clone());
        Ok(role)
    }

    async fn created(&self, event: &Value, bot_id: &str) -> Result<Option<Incoming>> {
        Ok(incoming::message(event, bot_id, self.bot_role(event, bot_id).await?.as_deref()))
    }

    /// Reads what was written in the chats that were last in use, since a new session is not told.
    async fn missed(&self, bot_id: &str) -> Result<Vec<Incoming>> {
        let mut missed = Vec::new();
        for (channel, bookmark) in self.bookmarks.latest(MAX_CHATS_CAUGHT_UP).await? {
            let (last, guild) = bookmark.split_once(' ').unwrap_or_default();
            // The bookmark is set before its message is stored, so that is read again too.
            let mut after = last.parse::<u64>().unwrap_or(u64::MAX).saturating_sub(1);
            for _ in 0..MAX_PAGES_CAUGHT_UP {
                let path = format!("channels/{channel}/messages?after={after}&limit={PAGE}");
                let mut page = self.api.list(&path).await?;
                let id = |message: &Value| message["id"].as_str()?.parse::<u64>().ok();
                page.sort_by_key(id);
                for message in page.iter_mut().filter(|message| message.is_object()) {
                    // Only the gateway says which server a message is in.
                    message["guild_id"] = Some(guild).filter(|id| !id.is_empty()).into();
                    missed.extend(self.created(message, bot_id).await?);
                }
                let Some(newest) = page.last().and_then(id).filter(|_| page.len() == PAGE) else {
                    break;
                };
                after = newest;
            }
        }
        Ok(missed)
    }

    async fn commanded(&self, event: &Value) -> Option<Incoming> {
        let interaction: Interaction = decode::event(NETWORK, "interaction", event)?;
        let command = commands::message(&interaction)?;
        let path = format!("interactions/{}/{}/callback", interaction.id, interaction.token);
        let request = self.api.request(Method::POST, &path).timeout(ACKNOWLEDGE_WITHIN);
        // One that is replayed is too late to acknowledge, and is carried out all the same.
        let _ = self.api.http.send(request.json(&commands::acknowledgement(&command))).await;
        Some(command)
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

    async fn on_event(&self, name: &str, data: &Value, bot_id: &str) -> Result<Vec<Incoming>> {
        let mut messages = match name {
            "READY" => self.missed(bot_id).await?,
            MESSAGE_CREATE => {
                let message = self.created(data, bot_id).await?;
                if let Some(Incoming { id, address, .. }) = &message {
                    let guild = data["guild_id"].as_str().unwrap_or_default();
                    self.bookmarks.set(&address.chat, format!("{id:0>20} {guild}")).await?;
                }
                Vec::from_iter(message)
            }
            "MESSAGE_UPDATE" => {
                let role = self.bot_role(data, bot_id).await?;
                Vec::from_iter(incoming::edit(data, bot_id, role.as_deref()))
            }
            "INTERACTION_CREATE" => Vec::from_iter(self.commanded(data).await),
            _ => Vec::new(),
        };
        for message in messages.iter_mut().filter(|message| message.address.is_group) {
            if let Some(thread) = self.thread(&message.address.chat).await? {
                thread.apply_to(&mut message.address);
            }
        }
        Ok(messages)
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
