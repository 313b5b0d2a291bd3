//! What is QQ's own in its gateway.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{ChannelFault, Incoming};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Qq, incoming};
use crate::Result;
use crate::gateway::{Closed, Dialect};
use crate::socket::Socket;
use crate::web::text;

const DIRECT_AND_GROUP_MESSAGES: u32 = 1 << 25;
const AFTER_TOO_MANY: Duration = Duration::from_secs(60);

#[async_trait]
impl Dialect for Qq {
    const NETWORK: &str = "QQ";

    async fn connect(&self, _: Option<&str>) -> Result<Socket> {
        Socket::open(&self.0.web, text(&self.call(Method::GET, "gateway", None).await?["url"]))
            .await
    }

    async fn token(&self) -> Result<String> {
        Ok(format!("QQBot {}", self.0.token().await?))
    }

    fn identity(&self) -> Value {
        json!({"intents": DIRECT_AND_GROUP_MESSAGES, "shard": [0, 1]})
    }

    async fn event(&self, kind: &str, data: &Value, _: &str) -> Result<Option<Incoming>> {
        Ok(incoming::message(kind, data))
    }

    async fn closed(&self, code: u16) -> Closed {
        let refused = |why: &str| {
            Closed::Failed(
                ChannelFault::Unauthorized.because(format!("QQ closed with {code}: {why}")),
            )
        };
        match code {
            4004 => {
                self.0.forget_token().await;
                Closed::Resume
            }
            4006 | 4007 | 4900..=4913 => Closed::StartAgain,
            4008 => Closed::Failed(
                ChannelFault::Unavailable(Some(AFTER_TOO_MANY)).because("QQ asks for a pause"),
            ),
            4010..=4014 => {
                refused("the bot may not receive direct and group messages; check its permissions")
            }
            4914 => refused("the bot is not published; for its sandbox, set base_url"),
            4915 => refused("the bot is banned"),
            _ => Closed::Resume,
        }
    }
}
