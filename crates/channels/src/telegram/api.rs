//! Calls the methods of Telegram's Bot API.

use std::io::Write;
use std::path::{Component, Path};

use damda_core::channel::ChannelFault;
use reqwest::RequestBuilder;
use reqwest::multipart::Form;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::payloads::{Bot, ErrorReply, FileLocation, NETWORK, Reply, WebhookInfo};
use crate::account::Account;
use crate::decode;
use crate::error::{ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient, POLL_TIMEOUT};

pub(super) struct Api {
    pub(super) http: HttpClient,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        let http = HttpClient::new(NETWORK, Some("https://api.telegram.org"), account, read_error)?;
        // The token becomes a part of each URL's path.
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b":_-".contains(&byte);
        if !http.secret.bytes().all(is_allowed) {
            return Err("the token has characters that none of BotFather's has".into());
        }
        Ok(Self { http })
    }

    pub(super) async fn call(&self, method: &str, parameters: &Value) -> ApiResult<Value> {
        self.http.json(self.post(method).json(parameters)).await
    }

    pub(super) async fn call_with_form(&self, method: &str, form: Form) -> ApiResult<Value> {
        self.http.json(self.post(method).multipart(form)).await
    }

    pub(super) async fn bot(&self) -> Result<Bot> {
        let reply = self.call("getMe", &json!({})).await?;
        Ok(self.http.decode::<Reply<Bot>>(&reply)?.result)
    }

    /// While a bot has a webhook, Telegram refuses to be polled.
    pub(super) async fn has_webhook(&self) -> Result<bool> {
        let reply = self.call("getWebhookInfo", &json!({})).await?;
        Ok(self.http.decode::<Reply<WebhookInfo>>(&reply)?.result.url.is_some())
    }

    /// Confirms the updates before `offset`, and waits for more.
    pub(super) async fn updates(&self, offset: Option<i64>) -> Result<Vec<Value>> {
        let mut parameters = json!({"timeout": POLL_TIMEOUT.as_secs(), "allowed_updates": ["message", "edited_message"]});
        if let Some(offset) = offset {
            parameters["offset"] = offset.into();
        }
        let reply = self.call("getUpdates", &parameters).await?;
        Ok(self.http.decode::<Reply<Vec<Value>>>(&reply)?.result)
    }

    pub(super) async fn download(&self, file_id: &str, out: &mut (dyn Write + Send)) -> Result<()> {
        let http = &self.http;
        let reply = self.call("getFile", &json!({"file_id": file_id})).await?;
        let path = http.decode::<Reply<FileLocation>>(&reply)?.result.file_path;
        if Path::new(&path).has_root() {
            return self.read_local(Path::new(&path), out).await;
        }
        let url = format!("{}/file/bot{}/{path}", http.base_url, http.secret);
        http.download(http.client.get(url), out).await
    }

    /// A Bot API server in local mode serves no files, and gives their paths on its own disk. It
    /// keeps them in a folder that is named after the token, and no other path is read.
    async fn read_local(&self, path: &Path, out: &mut (dyn Write + Send)) -> Result<()> {
        let folders = [self.http.secret.clone(), self.http.secret.replace(':', "~")];
        let is_the_bots = path.iter().any(|part| folders.iter().any(|folder| part == &**folder))
            && !path.components().any(|part| part == Component::ParentDir);
        if !is_the_bots {
            return Err(ChannelFault::Rejected.because("its path is not in the bot's own folder"));
        }
        let unreadable = |error: std::io::Error| {
            ChannelFault::Rejected.because(format!(
                "the Bot API server's folder cannot be read ({}); Damda needs it at the same path",
                error.kind()
            ))
        };
        let mut file = tokio::fs::File::open(path).await.map_err(unreadable)?;
        let mut chunk = Vec::with_capacity(1 << 20);
        while file.read_buf(&mut chunk).await.map_err(unreadable)? > 0 {
            out.write_all(&chunk)
                .map_err(|error| ChannelFault::Unavailable(None).because(error))?;
            chunk.clear();
        }
        Ok(())
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.http.client.post(format!("{}/bot{}/{method}", self.http.base_url, self.http.secret))
    }
}

/// Telegram has no error codes, so its errors can be told apart only by their descriptions.
fn read_error(body: &Value) -> ErrorDetails {
    let error: ErrorReply = decode::best_effort(body);
    ErrorDetails {
        fault: (error.ok == Some(false)).then_some(ChannelFault::Rejected),
        retry_after_secs: error.parameters.and_then(|parameters| parameters.retry_after),
        is_about_markup: error.description.to_lowercase().contains("entit"),
        is_already_done: error.description.contains("not modified"),
        description: error.description,
        code: None,
    }
}
