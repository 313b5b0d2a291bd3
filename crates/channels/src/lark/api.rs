//! Calls Lark's REST API, and interprets its error codes.

use std::io::Write;

use damda_core::Kind;
use damda_core::channel::{Address, ChannelFault, Upload};
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::outgoing::OutgoingMessage;
use super::payloads::{
    Bot, BotReply, ErrorReply, FetchedMessage, FetchedMessages, File, Image, Reply, TokenReply,
};
use crate::account::Account;
use crate::decode;
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::app_client::{AccessToken, AppClient, AppConfig};
use crate::transport::http::{ErrorDetails, file_part, url_encode};

pub(super) struct Api {
    pub(super) app: AppClient,
}

impl Api {
    pub(super) fn new(
        network: &'static str,
        default_url: &'static str,
        account: Account,
    ) -> Result<Self, String> {
        let config = AppConfig {
            network,
            default_url,
            token_url: |http| {
                format!("{}/open-apis/auth/v3/tenant_access_token/internal", http.base_url)
            },
            token_request: |id, secret| json!({"app_id": id, "app_secret": secret}),
            read_token: |http, reply| {
                let reply: TokenReply = http.decode(reply)?;
                Ok(AccessToken { token: reply.tenant_access_token, lifetime_secs: reply.expire })
            },
            read_error,
        };
        Ok(Self { app: AppClient::new(config, account)? })
    }

    pub(super) async fn bot(&self) -> Result<Bot> {
        let reply = self.get("bot/v3/info").await?;
        Ok(self.app.http.decode::<BotReply>(&reply)?.bot)
    }

    /// Gives `None` if the message has been deleted.
    pub(super) async fn message(&self, id: &str) -> Result<Option<FetchedMessage>> {
        let reply = self.get(&format!("im/v1/messages/{}", url_encode(id))).await?;
        let found: Reply<FetchedMessages> = self.app.http.decode(&reply)?;
        Ok(found.data.items.into_iter().next().filter(|message| !message.deleted))
    }

    pub(super) async fn download(&self, path: &str, out: &mut (dyn Write + Send)) -> Result<()> {
        let response = self.app.send(&|token| self.request(Method::GET, path, token)).await?;
        self.app.http.write_body(response, out).await
    }

    /// Sends a message, as a reply if it goes to a group or a thread.
    pub(super) async fn send(
        &self,
        to: &Address,
        message: &OutgoingMessage,
        uuid: &str,
    ) -> Result<Value> {
        if to.is_group || to.thread.is_some() {
            let path = format!("im/v1/messages/{}/reply", url_encode(&to.message));
            let mut body = message.body(uuid);
            body["reply_in_thread"] = to.thread.is_some().into();
            match self.call(Method::POST, &path, &body).await {
                Ok(reply) => return Ok(reply),
                // The message that it answers has been recalled.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                Err(error) => return Err(error.into()),
            }
        }
        let mut body = message.body(uuid);
        body["receive_id"] = to.chat.as_str().into();
        Ok(self.call(Method::POST, "im/v1/messages?receive_id_type=chat_id", &body).await?)
    }

    /// Uploads a file, and gives the message that sends it.
    pub(super) async fn upload(&self, file: &Upload) -> Result<OutgoingMessage> {
        let (msg_type, file_type) = match file.kind {
            Kind::Image => return self.upload_image(file).await,
            Kind::Audio => ("audio", "opus"),
            Kind::Video => ("media", "mp4"),
            _ if file.mime == "application/pdf" => ("file", "pdf"),
            _ => ("file", "stream"),
        };
        let form = || {
            let mut form =
                Form::new().text("file_type", file_type).text("file_name", file.name.clone());
            if let Some(duration) = file.duration {
                form = form.text("duration", duration.as_millis().to_string());
            }
            form.part("file", file_part(file))
        };
        let reply = self.post_form("im/v1/files", &form).await?;
        let file_key = self.app.http.decode::<Reply<File>>(&reply)?.data.file_key;
        Ok(OutgoingMessage { msg_type, content: json!({"file_key": file_key}) })
    }

    pub(super) async fn call(&self, method: Method, path: &str, body: &Value) -> ApiResult<Value> {
        self.app.json(&|token| self.request(method.clone(), path, token).json(body)).await
    }

    async fn upload_image(&self, file: &Upload) -> Result<OutgoingMessage> {
        let form = || Form::new().text("image_type", "message").part("image", file_part(file));
        let reply = self.post_form("im/v1/images", &form).await?;
        let image_key = self.app.http.decode::<Reply<Image>>(&reply)?.data.image_key;
        Ok(OutgoingMessage { msg_type: "image", content: json!({"image_key": image_key}) })
    }

    async fn post_form(&self, path: &str, form: &(dyn Fn() -> Form + Sync)) -> ApiResult<Value> {
        let request = |token: &str| self.request(Method::POST, path, token).multipart(form());
        self.app.json(&request).await.map_err(ApiError::idempotent)
    }

    async fn get(&self, path: &str) -> ApiResult<Value> {
        self.app.json(&|token| self.request(Method::GET, path, token)).await
    }

    fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        let http = &self.app.http;
        let url = format!("{}/open-apis/{path}", http.base_url);
        http.client.request(method, url).bearer_auth(token)
    }
}

/// The code says whether a call has failed, whatever the HTTP status is.
fn read_error(body: &Value) -> ErrorDetails {
    let error: ErrorReply = decode::best_effort(body);
    let code = error.code.map_or(0, |code| code.0);
    let fault = match code {
        0 => None,
        99_991_661 | 99_991_663 | 99_991_664 => Some(ChannelFault::Unauthorized),
        1 | 230_020 | 99_991_400 | 1_000_040_343 => Some(ChannelFault::Unavailable(None)),
        _ => Some(ChannelFault::Rejected),
    };
    ErrorDetails {
        description: format!("{code}: {}", error.msg),
        fault,
        // The content is invalid, or is too long.
        is_about_markup: matches!(code, 230_001 | 230_025),
        ..ErrorDetails::default()
    }
}
