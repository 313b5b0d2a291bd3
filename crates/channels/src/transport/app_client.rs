//! An HTTP client for a network that gives short-lived access tokens for an application's id and
//! secret.

use std::time::Duration;

use damda_core::channel::ChannelFault;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::http::{ErrorDetails, HttpClient};
use crate::account::{Account, required};
use crate::decode::Integer;
use crate::error::{ApiError, ApiResult, Result};

/// QQ gives the old token again until that token's last minute, so renewing earlier is no use.
const RENEW_BEFORE_EXPIRY_SECS: i64 = 50;
const MAX_LIFETIME_SECS: i64 = 7200;

/// How one network gives out access tokens.
pub(crate) struct AppConfig {
    pub(crate) network: &'static str,
    pub(crate) default_url: &'static str,
    pub(crate) token_url: fn(&HttpClient) -> String,
    /// Builds the token request's body from the id and the secret.
    pub(crate) token_request: fn(&str, &str) -> Value,
    pub(crate) read_token: fn(&HttpClient, &Value) -> Result<AccessToken>,
    pub(crate) read_error: fn(&Value) -> ErrorDetails,
}

pub(crate) struct AccessToken {
    pub(crate) token: String,
    pub(crate) lifetime_secs: Option<Integer>,
}

struct CachedToken {
    token: String,
    renew_at: Instant,
}

/// Builds a request around an access token.
type BuildRequest<'a> = &'a (dyn Fn(&str) -> RequestBuilder + Sync);

pub(crate) struct AppClient {
    pub(crate) http: HttpClient,
    pub(crate) app_id: String,
    config: AppConfig,
    cached: Mutex<Option<CachedToken>>,
}

impl AppClient {
    pub(crate) fn new(config: AppConfig, mut account: Account) -> Result<Self, String> {
        let app_id = required("app_id", account.app_id.take())?;
        account.token = Some(required("app_secret_env or app_secret", account.app_secret.take())?);
        let http =
            HttpClient::new(config.network, Some(config.default_url), account, config.read_error)?;
        Ok(Self { http, app_id, config, cached: Mutex::default() })
    }

    /// Posts a body that holds the id and the secret themselves.
    pub(crate) async fn sign_in(&self, url: String, body: &Value) -> ApiResult<Value> {
        let reply = self.http.json(self.http.client.post(url).json(body)).await;
        reply.map_err(|error| match error.kind {
            ChannelFault::Rejected | ChannelFault::Unauthorized => ApiError {
                kind: ChannelFault::Unauthorized,
                advice: Some("check app_id and app_secret"),
                ..error
            },
            _ => error.idempotent(),
        })
    }

    /// Gives the cached access token, or a new one if that is about to expire.
    pub(crate) async fn token(&self) -> ApiResult<String> {
        let mut cached = self.cached.lock().await;
        if let Some(cached) = cached.as_ref().filter(|cached| Instant::now() < cached.renew_at) {
            return Ok(cached.token.clone());
        }
        let body = (self.config.token_request)(&self.app_id, &self.http.secret);
        let reply = self.sign_in((self.config.token_url)(&self.http), &body).await?;
        let AccessToken { token, lifetime_secs } = (self.config.read_token)(&self.http, &reply)?;
        let lifetime_secs = lifetime_secs.map_or(0, |secs| secs.0);
        let lifetime_secs = lifetime_secs.clamp(RENEW_BEFORE_EXPIRY_SECS, MAX_LIFETIME_SECS);
        let usable_for = Duration::from_secs(lifetime_secs.abs_diff(RENEW_BEFORE_EXPIRY_SECS));
        *cached = Some(CachedToken { token: token.clone(), renew_at: Instant::now() + usable_for });
        Ok(token)
    }

    pub(crate) async fn forget_token(&self) {
        self.cached.lock().await.take();
    }

    /// Like [`HttpClient::send`], with an access token.
    pub(crate) async fn send(&self, build: BuildRequest<'_>) -> ApiResult<Response> {
        self.with_token(|token| self.http.send(build(&token))).await
    }

    /// Like [`HttpClient::json`], with an access token.
    pub(crate) async fn json(&self, build: BuildRequest<'_>) -> ApiResult<Value> {
        self.with_token(|token| self.http.json(build(&token))).await
    }

    /// Makes a call, and makes it once more with a new token if the cached one has been revoked.
    async fn with_token<T, F: Future<Output = ApiResult<T>>>(
        &self,
        call: impl Fn(String) -> F,
    ) -> ApiResult<T> {
        let mut token = self.token().await?;
        let mut outcome = call(token.clone()).await;
        if outcome.as_ref().is_err_and(|error| error.kind == ChannelFault::Unauthorized) {
            self.forget_token().await;
            token = self.token().await?;
            outcome = call(token.clone()).await;
        }
        outcome
            .map_err(|error| ApiError { cause: error.cause.replace(&token, "[secret]"), ..error })
    }
}
