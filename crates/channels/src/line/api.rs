//! Calls LINE's Messaging API, and interprets its errors.

use std::io::Write;
use std::time::Duration;

use damda_core::channel::{Address, ChannelFault};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::payloads::{NETWORK, Profile};
use crate::account::Account;
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient, url_encode};

/// LINE waits two seconds for a webhook's answer.
const PROFILE_TIMEOUT: Duration = Duration::from_secs(1);
/// A long recording or video is converted before it can be fetched.
const CONVERSION_CHECKS: usize = 60;
const BETWEEN_CHECKS: Duration = Duration::from_secs(2);
/// LINE has no codes, so this stands for the words with which it refuses a push.
const MONTHLY_LIMIT: i64 = 1;

pub(super) struct Api {
    http: HttpClient,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        Ok(Self {
            http: HttpClient::new(NETWORK, Some("https://api.line.me"), account, read_error)?,
        })
    }

    pub(super) async fn bot(&self) -> Result<Profile> {
        self.http.decode(&self.http.json(self.request(Method::GET, "info")).await?)
    }

    pub(super) async fn has_active_webhook(&self) -> Result<bool> {
        match self.http.json(self.request(Method::GET, "channel/webhook/endpoint")).await {
            Err(error) if error.kind == ChannelFault::Rejected => Ok(false),
            reply => Ok(reply?["active"] == true),
        }
    }

    pub(super) async fn name(&self, chat: &Address, user_id: &str) -> Result<String> {
        let user = url_encode(user_id);
        let path = match chat.chat.starts_with('R') {
            _ if !chat.is_group => format!("profile/{user}"),
            true => format!("room/{}/member/{user}", url_encode(&chat.chat)),
            false => format!("group/{}/member/{user}", url_encode(&chat.chat)),
        };
        let reply =
            self.http.json(self.request(Method::GET, &path).timeout(PROFILE_TIMEOUT)).await?;
        Ok(self.http.decode::<Profile>(&reply)?.display_name)
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> ApiResult<Value> {
        self.http.json(self.request(Method::POST, path).json(body)).await
    }

    /// Unlike a reply, a push counts toward the account's monthly limit.
    pub(super) async fn push(
        &self,
        chat: &str,
        message: &Value,
        retry_key: &str,
    ) -> ApiResult<Value> {
        let request =
            self.request(Method::POST, "message/push").header("X-Line-Retry-Key", retry_key);
        match self.http.json(request.json(&json!({"to": chat, "messages": [message]}))).await {
            Err(error) if error.is_already_done => Ok(Value::Null),
            // Trying again would hold up the chat, whose replies still work.
            Err(error) if error.has_code(&[MONTHLY_LIMIT]) => {
                Err(ApiError { kind: ChannelFault::Rejected, ..error })
            }
            outcome => outcome.map_err(ApiError::idempotent),
        }
    }

    pub(super) async fn download(
        &self,
        message_id: &str,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        let host = self.http.second_host("line.me", "https://api-data.line.me");
        let url = format!("{host}/v2/bot/message/{}/content", url_encode(message_id));
        for _ in 0..CONVERSION_CHECKS {
            let response =
                self.http.send(self.http.client.get(&url).bearer_auth(&self.http.secret)).await?;
            if response.status() != StatusCode::ACCEPTED {
                return self.http.write_body(response, out).await;
            }
            tokio::time::sleep(BETWEEN_CHECKS).await;
        }
        Err(ChannelFault::Unavailable(None).because("LINE is still converting it"))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}/v2/bot/{path}", self.http.base_url);
        self.http.client.request(method, url).bearer_auth(&self.http.secret)
    }
}

fn read_error(body: &Value) -> ErrorDetails {
    let message = body["message"].as_str().unwrap_or_default();
    let detail = body["details"][0]["message"].as_str().unwrap_or_default();
    ErrorDetails {
        description: format!("{message} {detail}").trim().into(),
        code: message.contains("monthly limit").then_some(MONTHLY_LIMIT),
        is_already_done: message.contains("retry key is already accepted"),
        ..ErrorDetails::default()
    }
}
