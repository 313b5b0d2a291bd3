//! What is Discord's own in its gateway.

use std::sync::atomic::Ordering;

use async_trait::async_trait;
use damda_core::channel::{ChannelFault, Incoming};
use reqwest::Method;
use serde_json::{Value, json};

use super::Discord;
use crate::Result;
use crate::gateway::{BEFORE_IDENTIFY, Closed, Dialect};
use crate::socket::Socket;
use crate::web::text;

/// Messages in servers, and direct ones.
const INTENTS: u32 = 1 << 9 | 1 << 12;
const MESSAGE_CONTENT: u32 = 1 << 15;

#[async_trait]
impl Dialect for Discord {
    const NETWORK: &str = "Discord";

    async fn connect(&self, resume_url: Option<&str>) -> Result<Socket> {
        let versioned = |url: &str| format!("{}/?v=10&encoding=json", url.trim_end_matches('/'));
        if let Some(url) = resume_url
            && let Ok(socket) = Socket::open(&self.web, &versioned(url)).await
        {
            return Ok(socket);
        }
        let found = self.web.json(self.request(Method::GET, "gateway/bot")).await?;
        Socket::open(&self.web, &versioned(text(&found["url"]))).await
    }

    async fn token(&self) -> Result<String> {
        Ok(self.web.token.clone())
    }

    fn identity(&self) -> Value {
        let content = if self.lacks_content.load(Ordering::Relaxed) { 0 } else { MESSAGE_CONTENT };
        let properties = json!({"os": std::env::consts::OS, "browser": "damda", "device": "damda"});
        json!({"intents": INTENTS | content, "properties": properties})
    }

    async fn event(&self, kind: &str, data: &Value, bot: &str) -> Result<Option<Incoming>> {
        if kind == "MESSAGE_CREATE" { self.message(data, bot).await } else { Ok(None) }
    }

    async fn closed(&self, code: u16) -> Closed {
        Closed::Failed(match code {
            4004 => ChannelFault::Unauthorized.because("Discord refused the token; check it"),
            4007 | 4009 => return Closed::StartAgain,
            4014 if !self.lacks_content.swap(true, Ordering::Relaxed) => ChannelFault::Unavailable(Some(BEFORE_IDENTIFY)).because(
                "the bot lacks the Message Content intent, so it reads only direct messages and mentions",
            ),
            4010..=4014 => ChannelFault::Unauthorized.because(format!("Discord refused the bot's settings ({code})")),
            _ => return Closed::Resume,
        })
    }
}
