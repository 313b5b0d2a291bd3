//! QQ's part of the gateway protocol.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{ChannelFault, Incoming};
use serde_json::{Value, json};

use super::api::Api;
use super::incoming;
use super::payloads::NETWORK;
use crate::error::Result;
use crate::transport::gateway::{CloseAction, Gateway};
use crate::transport::websocket::WebSocket;

const DIRECT_AND_GROUP_MESSAGES_INTENT: u32 = 1 << 25;
const RATE_LIMIT_DELAY: Duration = Duration::from_secs(60);

pub(super) struct QqGateway<'a> {
    pub(super) api: &'a Api,
}

#[async_trait]
impl Gateway for QqGateway<'_> {
    fn network(&self) -> &'static str {
        NETWORK
    }

    async fn connect(&self, _resume_url: Option<&str>) -> Result<WebSocket> {
        WebSocket::connect(&self.api.app.http, &self.api.gateway_url().await?).await
    }

    async fn token(&self) -> Result<String> {
        Ok(format!("QQBot {}", self.api.app.token().await?))
    }

    fn identify(&self) -> Value {
        json!({"intents": DIRECT_AND_GROUP_MESSAGES_INTENT, "shard": [0, 1]})
    }

    async fn on_event(&self, name: &str, data: &Value, _bot_id: &str) -> Result<Vec<Incoming>> {
        Ok(Vec::from_iter(incoming::message(name, data)))
    }

    async fn on_close(&self, code: u16) -> CloseAction {
        let refused = |reason: &str| {
            let message = format!("QQ closed with {code}: {reason}");
            CloseAction::Fail(ChannelFault::Unauthorized.because(message))
        };
        match code {
            4004 => {
                self.api.app.forget_token().await;
                CloseAction::Resume
            }
            4006 | 4007 | 4900..=4913 => CloseAction::NewSession,
            4008 => CloseAction::Fail(
                ChannelFault::Unavailable(Some(RATE_LIMIT_DELAY)).because("QQ asks for a pause"),
            ),
            4010..=4014 => {
                refused("the bot may not receive direct and group messages; check its permissions")
            }
            4914 => refused("the bot is not published; for its sandbox, set base_url"),
            4915 => refused("the bot is banned"),
            _ => CloseAction::Resume,
        }
    }
}
