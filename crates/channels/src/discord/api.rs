//! Calls Discord's REST API.

use std::time::Duration;

use damda_core::channel::{Address, ChannelFault};
use reqwest::header::AUTHORIZATION;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::payloads::{ChannelInfo, ErrorReply, NETWORK};
use crate::account::Account;
use crate::decode;
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient};

/// A longer rate limit ends the connection, whose heartbeats would stop meanwhile.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Api {
    pub(super) http: HttpClient,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        let mut http = HttpClient::new(NETWORK, Some("https://discord.com"), account, read_error)?;
        let origin = http.base_url.trim_end_matches("/v10").trim_end_matches("/api");
        http.base_url = format!("{origin}/api/v10");
        Ok(Self { http })
    }

    pub(super) async fn get(&self, path: &str) -> ApiResult<Value> {
        self.http.json(self.request(Method::GET, path)).await
    }

    /// Builds a request for a path under the address's thread, or else under its channel.
    pub(super) fn in_channel(&self, method: Method, to: &Address, path: &str) -> RequestBuilder {
        let channel_id = to.thread.as_ref().unwrap_or(&to.chat);
        self.request(method, &format!("channels/{channel_id}/{path}"))
    }

    /// Gives `None` if the bot may not see what it asks for. Asking again would not help then, and
    /// would hold up every later message.
    pub(super) async fn get_if_allowed(&self, path: &str) -> Result<Option<Value>> {
        loop {
            match self.get(path).await {
                Err(ApiError { kind: ChannelFault::Unavailable(Some(wait)), .. })
                    if wait < LONGEST_WAIT =>
                {
                    tokio::time::sleep(wait).await
                }
                Err(error) if error.kind == ChannelFault::Rejected => return Ok(None),
                outcome => return Ok(Some(outcome?)),
            }
        }
    }

    pub(super) async fn channel(&self, id: &str) -> Result<Option<ChannelInfo>> {
        let reply = self.get_if_allowed(&format!("channels/{id}")).await?;
        Ok(reply.and_then(|reply| decode::event(NETWORK, "channel", &reply)))
    }

    pub(super) async fn list(&self, path: &str) -> Result<Vec<Value>> {
        match self.get_if_allowed(path).await? {
            Some(Value::Array(items)) => Ok(items),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.client.request(method, format!("{}/{path}", self.http.base_url));
        request.header(AUTHORIZATION, format!("Bot {}", self.http.secret))
    }
}

fn read_error(body: &Value) -> ErrorDetails {
    let error: ErrorReply = decode::best_effort(body);
    ErrorDetails {
        description: error.message,
        retry_after_secs: error.retry_after,
        ..ErrorDetails::default()
    }
}
