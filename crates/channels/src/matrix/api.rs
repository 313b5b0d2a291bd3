//! Calls the homeserver's client-server API.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::channel::ChannelFault;
use damda_olm::Homeserver;
use futures_util::{StreamExt, TryStreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::form_urlencoded;

use super::payloads::{ErrorReply, MediaConfig, Member, NETWORK, Page, UploadedMedia, WhoAmI};
use crate::account::Account;
use crate::decode;
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient, url_encode};

const JOIN_TIMEOUT: Duration = Duration::from_secs(10);
/// Stands for `M_NOT_FOUND`.
const NOT_FOUND: i64 = 404;

type Query<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Api {
    pub(super) http: HttpClient,
    identity: OnceCell<WhoAmI>,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        let http = HttpClient::new("the homeserver", None, account, read_error)?;
        Ok(Self { http, identity: OnceCell::new() })
    }

    /// It is fetched once.
    pub(super) async fn identity(&self) -> Result<&WhoAmI> {
        let fetch = async || self.http.decode(&self.get("client/v3/account/whoami", &[]).await?);
        self.identity.get_or_try_init(fetch).await
    }

    pub(super) async fn bot_id(&self) -> Result<&str> {
        Ok(&self.identity().await?.user_id)
    }

    pub(super) async fn sync(&self, query: Query<'_>) -> Result<Value> {
        Ok(self.get("client/v3/sync", query).await?)
    }

    pub(super) async fn join(&self, room: &str) -> Result<()> {
        let request = self.request(Method::POST, &room_path(room, "join"), &[]);
        self.http.json(request.json(&json!({})).timeout(JOIN_TIMEOUT)).await?;
        Ok(())
    }

    /// Gives everyone who has not left the room. It gives nobody unless all of them can be read,
    /// because a partial list could make a group look like a direct chat.
    pub(super) async fn members(&self, room: &str) -> Result<Vec<Member>> {
        let page = self.page(room, "members", &[("not_membership", "leave")]).await?;
        let members = page.chunk.iter().map(|member| decode::event(NETWORK, "member", member));
        Ok(members.collect::<Option<_>>().unwrap_or_default())
    }

    /// Gives an empty page if the server refuses, or if its reply cannot be read.
    pub(super) async fn page(&self, room: &str, route: &str, query: Query<'_>) -> Result<Page> {
        let reply = self.get_in_room(room, route, query).await?;
        Ok(reply.and_then(|reply| decode::event(NETWORK, route, &reply)).unwrap_or_default())
    }

    pub(super) async fn event(&self, room: &str, event_id: &str) -> Result<Option<Value>> {
        self.get_in_room(room, &format!("event/{}", encode(event_id)), &[]).await
    }

    /// Gives `None` for a room that is not encrypted.
    pub(super) async fn encryption_settings(&self, room: &str) -> Result<Option<Value>> {
        match self.get(&room_path(room, "state/m.room.encryption"), &[]).await {
            Err(error) if error.has_code(&[NOT_FOUND]) => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }

    /// The server accepts each transaction id once, so sending again is safe.
    pub(super) async fn send(
        &self,
        room: &str,
        kind: &str,
        transaction_id: &str,
        content: &Value,
    ) -> ApiResult<Value> {
        let path = room_path(room, &format!("send/{kind}/{transaction_id}"));
        self.http.json(self.request(Method::PUT, &path, &[]).json(content)).await
    }

    pub(super) async fn set_typing(&self, room: &str, state: &Value) -> Result<()> {
        let path = room_path(room, &format!("typing/{}", encode(self.bot_id().await?)));
        self.http.send(self.request(Method::PUT, &path, &[]).json(state)).await?;
        Ok(())
    }

    pub(super) async fn media_config(&self) -> Result<MediaConfig> {
        self.http.decode(&self.get("client/v1/media/config", &[]).await?)
    }

    /// Gives the file's `mxc://` URI.
    pub(super) async fn upload(&self, name: &str, mime: &str, data: Bytes) -> Result<String> {
        let request = self.request(Method::POST, "media/v3/upload", &[("filename", name)]);
        let request = request.header(CONTENT_TYPE, mime).body(data);
        let reply = self.http.json(request).await?;
        Ok(self.http.decode::<UploadedMedia>(&reply)?.content_uri)
    }

    /// `locator` is a file's URI, or the JSON of an encrypted file.
    pub(super) async fn download(&self, locator: &str, out: &mut (dyn Write + Send)) -> Result<()> {
        let encrypted = decode::parse(locator.as_bytes());
        let path = download_path(encrypted["url"].as_str().unwrap_or(locator))
            .ok_or_else(|| ChannelFault::Rejected.because("it is not on a homeserver"))?;
        let response = self.http.send(self.request(Method::GET, &path, &[])).await?;
        if encrypted.is_null() {
            return self.http.write_body(response, out).await;
        }
        let chunks = response.bytes_stream().map_err(|error| self.http.transport_error(error));
        damda_olm::decrypt_file(&encrypted, chunks.boxed(), out).await
    }

    /// Gives `None` if the server refuses, as it does after the bot has been kicked from a room.
    /// That must not hold up the other rooms.
    async fn get_in_room(
        &self,
        room: &str,
        route: &str,
        query: Query<'_>,
    ) -> Result<Option<Value>> {
        match self.get(&room_path(room, route), query).await {
            Ok(reply) => Ok(Some(reply)),
            Err(error) if error.kind == ChannelFault::Rejected => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn get(&self, path: &str, query: Query<'_>) -> ApiResult<Value> {
        self.http.json(self.request(Method::GET, path, query)).await
    }

    fn request(&self, method: Method, path: &str, query: Query<'_>) -> RequestBuilder {
        let mut url = format!("{}/_matrix/{path}", self.http.base_url);
        if !query.is_empty() {
            url.push('?');
            url += &form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        }
        self.http.client.request(method, url).bearer_auth(&self.http.secret)
    }
}

#[async_trait]
impl Homeserver for Api {
    async fn call(&self, method: Method, route: &[&str], body: Option<&Value>) -> Result<Value> {
        let segments = Vec::from_iter(route.iter().map(|segment| url_encode(segment)));
        let mut request = self.request(method, &format!("client/v3/{}", segments.join("/")), &[]);
        if let Some(body) = body {
            request = request.json(body);
        }
        Ok(self.http.json(request).await.map_err(ApiError::idempotent)?)
    }
}

fn room_path(room: &str, route: &str) -> String {
    format!("client/v3/rooms/{}/{route}", encode(room))
}

/// The sender chooses the URI, and a part such as `..` would lead to another route.
fn download_path(uri: &str) -> Option<String> {
    let (server, media_id) = uri.strip_prefix("mxc://")?.split_once('/')?;
    let is_safe = [server, media_id].iter().all(|part| part.contains(|c| c != '.'));
    is_safe.then(|| format!("client/v1/media/download/{}/{}", encode(server), encode(media_id)))
}

fn encode(segment: &str) -> String {
    utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string()
}

fn read_error(body: &Value) -> ErrorDetails {
    let error: ErrorReply = decode::best_effort(body);
    ErrorDetails {
        retry_after_secs: error.retry_after_ms.map(|millis| millis / 1000.0),
        // A file that is too large has the same code.
        is_about_markup: error.errcode == "M_TOO_LARGE" && error.error.contains("event"),
        code: (error.errcode == "M_NOT_FOUND").then_some(NOT_FOUND),
        description: error.error,
        ..ErrorDetails::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_media_uri_cannot_leave_the_download_route() {
        let path = download_path("mxc://example.org/a/../b").unwrap();
        assert_eq!(path, "client/v1/media/download/example%2Eorg/a%2F%2E%2E%2Fb");
        for uri in ["https://example.org/a", "mxc://../a", "mxc://example.org/..", "mxc:///a"] {
            assert_eq!(download_path(uri), None, "{uri}");
        }
    }
}
