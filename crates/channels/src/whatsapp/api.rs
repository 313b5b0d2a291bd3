//! Calls the Graph API for one phone number, and interprets its error codes.

use std::io::Write;

use damda_core::channel::{ChannelFault, Upload};
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::payloads::{Created, ErrorReply, MediaLocation, NETWORK, PhoneNumber, SubscribedApps};
use crate::account::Account;
use crate::decode::{self, Integer};
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient, file_part, url_encode};

const DEFAULT_VERSION: &str = "v26.0";
/// A download needs the token, which is sent to no other domain.
const MEDIA_DOMAINS: [&str; 3] = ["fbsbx.com", "facebook.com", "whatsapp.net"];
/// The bot has sent too many messages to one person.
const PAIR_RATE_LIMIT: i64 = 131_056;

pub(super) struct Api {
    http: HttpClient,
    pub(super) phone_number_id: String,
}

impl Api {
    pub(super) fn new(phone_number_id: String, account: Account) -> Result<Self, String> {
        let mut http =
            HttpClient::new(NETWORK, Some("https://graph.facebook.com"), account, read_error)?;
        let last_segment = http.base_url.rsplit_once("/v");
        if last_segment.is_none_or(|(_, version)| version.parse::<f32>().is_err()) {
            http.base_url = format!("{}/{DEFAULT_VERSION}", http.base_url);
        }
        Ok(Self { http, phone_number_id })
    }

    pub(super) async fn phone_number(&self) -> Result<PhoneNumber> {
        let request = self.request(Method::GET, &self.phone_number_id, "");
        let reply = self.http.json(request).await.map_err(|error| match error.kind {
            ChannelFault::Rejected => ApiError {
                kind: ChannelFault::Unauthorized,
                advice: Some("check phone_number_id"),
                ..error
            },
            _ => error,
        })?;
        self.http.decode(&reply)
    }

    /// Without a subscription, the account's messages reach no webhook.
    pub(super) async fn has_subscribed_app(&self, business_account_id: &str) -> Result<bool> {
        let request = self.request(Method::GET, business_account_id, "/subscribed_apps");
        let reply = self.http.json(request).await.map_err(|error| match error.kind {
            ChannelFault::Rejected => {
                ApiError { advice: Some("check business_account_id"), ..error }
            }
            _ => error,
        })?;
        Ok(!self.http.decode::<SubscribedApps>(&reply)?.data.is_empty())
    }

    /// Subscribes the token's own app. Doing it again changes nothing.
    pub(super) async fn subscribe(&self, business_account_id: &str) -> Result<()> {
        let request = self.request(Method::POST, business_account_id, "/subscribed_apps");
        self.http.json(request.json(&serde_json::json!({}))).await?;
        Ok(())
    }

    pub(super) async fn post_message(&self, body: &Value) -> ApiResult<Value> {
        let request = self.request(Method::POST, &self.phone_number_id, "/messages");
        self.http.json(request.json(body)).await
    }

    /// Gives the file's media id.
    pub(super) async fn upload(&self, file: &Upload) -> Result<String> {
        let form = Form::new()
            .text("messaging_product", "whatsapp")
            .text("type", file.mime.clone())
            .part("file", file_part(file));
        let request = self.request(Method::POST, &self.phone_number_id, "/media");
        let reply = self.http.json(request.multipart(form)).await.map_err(ApiError::idempotent)?;
        Ok(self.http.decode::<Created>(&reply)?.id)
    }

    pub(super) async fn download(
        &self,
        media_id: &str,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        let http = &self.http;
        let reply = http.json(self.request(Method::GET, media_id, "")).await?;
        let MediaLocation { url } = http.decode(&reply)?;
        if !http.is_trusted_url(&url, &MEDIA_DOMAINS) {
            return Err(ChannelFault::Rejected.because("its address is not WhatsApp's own"));
        }
        http.download(http.client.get(url).bearer_auth(&http.secret), out).await
    }

    fn request(&self, method: Method, node_id: &str, edge: &str) -> RequestBuilder {
        let url = format!("{}/{}{edge}", self.http.base_url, url_encode(node_id));
        self.http.client.request(method, url).bearer_auth(&self.http.secret)
    }
}

fn read_error(body: &Value) -> ErrorDetails {
    let ErrorReply { error } = decode::best_effort(body);
    let Some(Integer(code)) = error.code else { return ErrorDetails::default() };
    let fault = match code {
        0 | 190 => ChannelFault::Unauthorized,
        2 | 4 | 80_007 | 130_429 | 131_016 | 131_048 | PAIR_RATE_LIMIT => {
            ChannelFault::Unavailable(None)
        }
        _ => ChannelFault::Rejected,
    };
    ErrorDetails {
        description: error.describe(),
        fault: Some(fault),
        retry_after_secs: (code == PAIR_RATE_LIMIT).then_some(6.0),
        ..ErrorDetails::default()
    }
}
