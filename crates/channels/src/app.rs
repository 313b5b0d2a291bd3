//! A network that gives short-lived tokens for an application's id and secret.

use std::time::Duration;

use damda_core::channel::{ChannelError, ChannelFault};
use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::web::{Refusal, Web, given, number, repeatable};
use crate::{Account, Result, needed};

/// QQ gives the old token again until its last minute.
const RENEWED_BEFORE_SECS: i64 = 50;
const LONGEST_LIFE_SECS: i64 = 7200;

/// How one network gives tokens.
pub(crate) struct Login {
    pub(crate) network: &'static str,
    pub(crate) usual_address: &'static str,
    pub(crate) url: fn(&Web) -> String,
    /// Its names for the id and the secret.
    pub(crate) asks: [&'static str; 2],
    /// Its names for the token and its life in seconds.
    pub(crate) gives: [&'static str; 2],
    pub(crate) refusal: fn(&Value) -> Refusal,
}

pub(crate) struct App {
    /// Its `token` is the secret.
    pub(crate) web: Web,
    pub(crate) id: String,
    login: Login,
    /// With when to renew it.
    token: Mutex<Option<(String, Instant)>>,
}

impl App {
    pub(crate) fn new(login: Login, mut account: Account) -> Result<Self, String> {
        let id = needed("app_id", account.app_id.take())?;
        account.token = Some(needed("app_secret_env or app_secret", account.app_secret.take())?);
        let web = Web::new(login.network, Some(login.usual_address), account, login.refusal)?;
        Ok(Self { web, id, login, token: Mutex::default() })
    }

    /// For a request that carries the id and the secret themselves.
    pub(crate) async fn sign_in(&self, url: String, body: &Value) -> Result<Value> {
        let answer = self.web.json(self.web.client.post(url).json(body)).await;
        answer.map_err(|error| match error.kind {
            ChannelFault::Rejected | ChannelFault::Unauthorized => {
                let cause = error.message.trim_end_matches("; check the token");
                ChannelFault::Unauthorized.because(format!("{cause}; check app_id and app_secret"))
            }
            _ => repeatable(error),
        })
    }

    pub(crate) async fn token(&self) -> Result<String> {
        let mut held = self.token.lock().await;
        if let Some((token, _)) = held.as_ref().filter(|(_, renewal)| Instant::now() < *renewal) {
            return Ok(token.clone());
        }
        let Login { url, asks: [id, secret], gives: [token, life], .. } = self.login;
        let body = serde_json::json!({id: self.id, secret: self.web.token});
        let answer = self.sign_in(url(&self.web), &body).await?;
        let token = given(&answer[token]).ok_or_else(|| self.web.garbled())?;
        let secs = number(&answer[life]).unwrap_or(0).clamp(RENEWED_BEFORE_SECS, LONGEST_LIFE_SECS);
        let kept = Duration::from_secs(secs.abs_diff(RENEWED_BEFORE_SECS));
        *held = Some((token.into(), Instant::now() + kept));
        Ok(token.into())
    }

    pub(crate) async fn forget_token(&self) {
        self.token.lock().await.take();
    }

    /// Makes the request that `signed` builds around a token, and again if that has been revoked.
    pub(crate) async fn open(
        &self,
        signed: impl Fn(&str) -> RequestBuilder,
    ) -> Result<reqwest::Response> {
        self.with_token(|token| self.web.open(signed(&token))).await
    }

    /// As [`open`](Self::open), for an answer in JSON.
    pub(crate) async fn json(&self, signed: impl Fn(&str) -> RequestBuilder) -> Result<Value> {
        self.with_token(|token| self.web.json(signed(&token))).await
    }

    async fn with_token<T, F: Future<Output = Result<T>>>(
        &self,
        call: impl Fn(String) -> F,
    ) -> Result<T> {
        let mut token = self.token().await?;
        let mut outcome = call(token.clone()).await;
        if outcome.as_ref().is_err_and(|error| error.kind == ChannelFault::Unauthorized) {
            self.forget_token().await;
            token = self.token().await?;
            outcome = call(token.clone()).await;
        }
        outcome.map_err(|error| ChannelError {
            message: error.message.replace(&token, "[secret]"),
            ..error
        })
    }
}
