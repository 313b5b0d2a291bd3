//! Calls QQ's REST API, and interprets its error codes.

use damda_core::channel::{Address, ChannelFault};
use reqwest::header::AUTHORIZATION;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::payloads::{ErrorReply, GatewayLocation, NETWORK, TokenReply};
use crate::account::Account;
use crate::decode;
use crate::error::{ApiResult, Result};
use crate::transport::app_client::{AccessToken, AppClient, AppConfig};
use crate::transport::http::{ErrorDetails, url_encode};

pub(super) const URL_NOT_ALLOWED: &[i64] = &[40_054_010, 304_003];
/// The window for replies has closed, or the replies are used up.
pub(super) const NO_MORE_REPLIES: &[i64] = &[304_103, 40_034_005, 40_034_128];
/// For a reply, too many at once. For any other message, the quota for the month is used up.
pub(super) const OVER_LIMIT: i64 = 22_009;
/// The object store has not yet told QQ of an uploaded part.
pub(super) const PART_NOT_SEEN: i64 = 40_093_001;
const DUPLICATE_REPLY: i64 = 40_054_005;

pub(super) struct Api {
    pub(super) app: AppClient,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        let config = AppConfig {
            network: NETWORK,
            default_url: "https://api.sgroup.qq.com",
            token_url: |http| {
                let host = http.second_host("qq.com", "https://bots.qq.com");
                format!("{host}/app/getAppAccessToken")
            },
            token_request: |id, secret| json!({"appId": id, "clientSecret": secret}),
            read_token: |http, reply| {
                let reply: TokenReply = http.decode(reply)?;
                Ok(AccessToken { token: reply.access_token, lifetime_secs: reply.expires_in })
            },
            read_error,
        };
        Ok(Self { app: AppClient::new(config, account)? })
    }

    pub(super) async fn gateway_url(&self) -> Result<String> {
        let reply = self.app.json(&|token| self.request(Method::GET, "gateway", token)).await?;
        Ok(self.app.http.decode::<GatewayLocation>(&reply)?.url)
    }

    /// Posts to a route under the address's person or group.
    pub(super) async fn post(&self, to: &Address, route: &str, body: &Value) -> ApiResult<Value> {
        let scope = if to.is_group { "groups" } else { "users" };
        let path = format!("v2/{scope}/{}/{route}", url_encode(&to.chat));
        self.app.json(&|token| self.request(Method::POST, &path, token).json(body)).await
    }

    fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        let http = &self.app.http;
        let request = http.client.request(method, format!("{}/{path}", http.base_url));
        request.header(AUTHORIZATION, format!("QQBot {token}"))
    }
}

fn read_error(body: &Value) -> ErrorDetails {
    let error: ErrorReply = decode::best_effort(body);
    let code = error.code.or(error.err_code).map_or(0, |code| code.0);
    let fault = match code {
        0 => None,
        11_243 | 11_244 => Some(ChannelFault::Unauthorized),
        OVER_LIMIT | 50_002 | 100_001 | 304_082 | 304_083 | PART_NOT_SEEN => {
            Some(ChannelFault::Unavailable(None))
        }
        _ => Some(ChannelFault::Rejected),
    };
    ErrorDetails {
        description: format!("code {code}: {}", error.message),
        fault,
        code: Some(code),
        is_already_done: code == DUPLICATE_REPLY,
        ..ErrorDetails::default()
    }
}
