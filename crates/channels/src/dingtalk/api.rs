//! Calls DingTalk's robot and media APIs, and interprets their errors.

use damda_core::channel::{Address, ChannelFault, Upload};
use reqwest::multipart::Form;
use serde_json::{Value, json};

use super::outgoing::Template;
use super::payloads::{
    BatchSendReply, DownloadLocation, ErrorReply, NETWORK, TokenReply, UploadedMedia,
};
use super::route::Route;
use crate::account::Account;
use crate::decode;
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::app_client::{AccessToken, AppClient, AppConfig};
use crate::transport::http::{ErrorDetails, file_part, url_encode};

pub(super) const DOMAIN: &str = "dingtalk.com";

pub(super) struct Api {
    pub(super) app: AppClient,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        let config = AppConfig {
            network: NETWORK,
            default_url: "https://api.dingtalk.com",
            token_url: |http| format!("{}/v1.0/oauth2/accessToken", http.base_url),
            token_request: |id, secret| json!({"appKey": id, "appSecret": secret}),
            read_token: |http, reply| {
                let reply: TokenReply = http.decode(reply)?;
                Ok(AccessToken { token: reply.access_token, lifetime_secs: reply.expire_in })
            },
            read_error,
        };
        Ok(Self { app: AppClient::new(config, account)? })
    }

    pub(super) async fn download_url(&self, code: &str) -> Result<String> {
        let reply = self.post("messageFiles/download", json!({"downloadCode": code})).await?;
        Ok(self.app.http.decode::<DownloadLocation>(&reply)?.download_url)
    }

    /// Gives the file's media id.
    pub(super) async fn upload(&self, media_type: &'static str, file: &Upload) -> Result<String> {
        let http = &self.app.http;
        let host = http.second_host(DOMAIN, "https://oapi.dingtalk.com");
        let request = |token: &str| {
            let url = format!("{host}/media/upload?access_token={}", url_encode(token));
            let form = Form::new().text("type", media_type).part("media", file_part(file));
            http.client.post(url).multipart(form)
        };
        let reply = self.app.json(&request).await.map_err(ApiError::idempotent)?;
        Ok(http.decode::<UploadedMedia>(&reply)?.media_id)
    }

    pub(super) async fn send(&self, to: &Address, template: &Template) -> Result<()> {
        let mut body = template.body();
        if to.is_group {
            body["openConversationId"] = to.chat.as_str().into();
            self.post("groupMessages/send", body).await?;
            return Ok(());
        }
        let not_staff = || {
            ChannelFault::Rejected
                .because("DingTalk lets the bot write only to staff of its organization")
        };
        body["userIds"] = json!([Route::of(to).staff.ok_or_else(not_staff)?]);
        let reply = self.post("oToMessages/batchSend", body).await?;
        // The message counts as sent unless the reply says otherwise.
        let reply: BatchSendReply = decode::event(NETWORK, "reply", &reply).unwrap_or_default();
        if !reply.invalid_staff_id_list.is_empty() {
            return Err(not_staff());
        }
        if !reply.flow_controlled_staff_id_list.is_empty() {
            let cause = "DingTalk holds back messages to this person";
            return Err(ChannelFault::Unavailable(None).because(cause));
        }
        Ok(())
    }

    async fn post(&self, route: &str, mut body: Value) -> ApiResult<Value> {
        let http = &self.app.http;
        let url = format!("{}/v1.0/robot/{route}", http.base_url);
        body["robotCode"] = self.app.app_id.as_str().into();
        let request = |token: &str| {
            http.client.post(&url).header("x-acs-dingtalk-access-token", token).json(&body)
        };
        self.app.json(&request).await
    }
}

/// The newer API names its errors, and the older one numbers them.
fn read_error(body: &Value) -> ErrorDetails {
    let error: ErrorReply = decode::best_effort(body);
    let name = error.code;
    let number = error.errcode.map_or(0, |number| number.0);
    // A webhook has had its quota of messages for this minute.
    let is_webhook_throttled = matches!(number, 130_101 | 410_100);
    let is_throttled = name.contains("QpsLimit") || name.contains("Throttling");
    let fault = match number {
        _ if name == "InvalidAuthentication" => Some(ChannelFault::Unauthorized),
        _ if is_throttled || is_webhook_throttled => Some(ChannelFault::Unavailable(None)),
        0 => None,
        40_014 | 42_001 => Some(ChannelFault::Unauthorized),
        -1 | 90_002 | 90_018 => Some(ChannelFault::Unavailable(None)),
        _ => Some(ChannelFault::Rejected),
    };
    let description = match number {
        0 => format!("{name}: {}", error.message),
        _ => format!("{number}: {}", error.errmsg),
    };
    let retry_after_secs = is_webhook_throttled.then_some(60.0);
    ErrorDetails { description, fault, retry_after_secs, ..ErrorDetails::default() }
}
