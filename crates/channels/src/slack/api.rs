//! Calls Slack's Web API, and interprets its errors.

use std::io::Write;

use damda_core::channel::{Address, ChannelFault, Upload};
use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::payloads::{Bot, NETWORK, SocketLocation, UploadLocation};
use crate::account::{Account, required};
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient};

const DOMAINS: [&str; 2] = ["slack.com", "slack-gov.com"];
/// Without one of these, some messages or files would silently not arrive.
const SCOPES: [&str; 9] = [
    "chat:write",
    "im:history",
    "im:read",
    "mpim:history",
    "channels:history",
    "groups:history",
    "files:read",
    "files:write",
    "users:read",
];

pub(super) struct Api {
    pub(super) http: HttpClient,
    app_token: String,
}

impl Api {
    pub(super) fn new(mut account: Account) -> Result<Self, String> {
        let app_token = required("app_token_env or app_token", account.app_token.take())?;
        let http = HttpClient::new(NETWORK, Some("https://slack.com/api"), account, read_error)?;
        if http.secret.starts_with("xapp-") || app_token.starts_with("xoxb-") {
            return Err("token is the one that begins with xoxb-, and app_token with xapp-".into());
        }
        Ok(Self { http, app_token })
    }

    pub(super) async fn call(&self, method: &str, body: &Value) -> ApiResult<Value> {
        let request = self.post(method, &self.http.secret);
        let request = request.header(CONTENT_TYPE, "application/json; charset=utf-8");
        self.http.json(request.body(body.to_string())).await
    }

    /// For the methods that take no JSON.
    pub(super) async fn call_with_form(
        &self,
        method: &str,
        fields: &[(&str, &str)],
    ) -> ApiResult<Value> {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = self.post(method, &self.http.secret);
        self.http
            .json(request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form))
            .await
    }

    pub(super) async fn bot(&self) -> Result<Bot> {
        self.http.decode(&self.call("auth.test", &json!({})).await?)
    }

    pub(super) async fn missing_scopes(&self) -> Result<Vec<&'static str>> {
        let response =
            self.http.send(self.post("auth.test", &self.http.secret).json(&json!({}))).await?;
        let granted = response.headers().get("x-oauth-scopes").and_then(|it| it.to_str().ok());
        let lacks =
            |scope: &&str| granted.is_some_and(|all| all.split(',').all(|it| it.trim() != *scope));
        Ok(SCOPES.into_iter().filter(lacks).collect())
    }

    pub(super) async fn socket_url(&self) -> Result<String> {
        let request = self.post("apps.connections.open", &self.app_token).json(&json!({}));
        let reply = self.http.json(request).await.map_err(|error| match error.kind {
            ChannelFault::Rejected | ChannelFault::Unauthorized => ApiError {
                kind: ChannelFault::Unauthorized,
                advice: Some("check app_token, which needs the scope connections:write"),
                ..error
            },
            _ => error,
        })?;
        Ok(self.http.decode::<SocketLocation>(&reply)?.url)
    }

    /// Answers a slash command so that only its writer sees it.
    pub(super) async fn respond(&self, response_url: &str, body: &Value) -> Result<()> {
        self.http.send(self.http.client.post(self.trusted(response_url)?).json(body)).await?;
        Ok(())
    }

    /// An event may leave a file's address out, so that is always asked for.
    pub(super) async fn download(&self, file_id: &str, out: &mut (dyn Write + Send)) -> Result<()> {
        let reply = self.call_with_form("files.info", &[("file", file_id)]).await?;
        let url =
            self.trusted(reply["file"]["url_private_download"].as_str().unwrap_or_default())?;
        self.http.download(self.http.client.get(url).bearer_auth(&self.http.secret), out).await
    }

    pub(super) async fn upload(&self, to: &Address, file: &Upload) -> Result<()> {
        let fields = [("filename", file.name.as_str()), ("length", &file.data.len().to_string())];
        let reply = self.call_with_form("files.getUploadURLExternal", &fields).await;
        let UploadLocation { upload_url, file_id } =
            self.http.decode(&reply.map_err(ApiError::idempotent)?)?;
        let request = self.http.client.post(self.trusted(&upload_url)?).body(file.data.clone());
        self.http.send(request).await.map_err(ApiError::idempotent)?;
        let files = json!([{"id": file_id, "title": file.name}]).to_string();
        let mut fields = vec![("files", files.as_str()), ("channel_id", &to.chat)];
        fields.extend(to.thread.as_deref().map(|thread| ("thread_ts", thread)));
        self.call_with_form("files.completeUploadExternal", &fields).await?;
        Ok(())
    }

    fn trusted<'a>(&self, url: &'a str) -> Result<&'a str> {
        let is_trusted = self.http.is_trusted_url(url, &DOMAINS);
        is_trusted
            .then_some(url)
            .ok_or_else(|| ChannelFault::Rejected.because("it is not stored by Slack"))
    }

    fn post(&self, method: &str, token: &str) -> RequestBuilder {
        self.http.client.post(format!("{}/{method}", self.http.base_url)).bearer_auth(token)
    }
}

/// Slack reports nearly every error with a 200.
fn read_error(body: &Value) -> ErrorDetails {
    let error = body["error"].as_str().unwrap_or_default();
    let fault = match error {
        _ if body["ok"] != false => None,
        "invalid_auth" | "not_authed" | "account_inactive" | "token_revoked" | "token_expired" => {
            Some(ChannelFault::Unauthorized)
        }
        "ratelimited"
        | "rate_limited"
        | "internal_error"
        | "fatal_error"
        | "service_unavailable"
        | "request_timeout" => Some(ChannelFault::Unavailable(None)),
        _ => Some(ChannelFault::Rejected),
    };
    let needed = body["needed"].as_str().map(|scope| format!(": {scope}")).unwrap_or_default();
    ErrorDetails {
        description: format!("{error}{needed}"),
        fault,
        is_about_markup: error.contains("blocks"),
        ..ErrorDetails::default()
    }
}
