//! Calls the homeserver's client-server API.

use std::io::Write;
use std::time::Duration;

use damda_core::channel::{ChannelFault, Upload};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::form_urlencoded;

use super::payloads::{
    ErrorReply, Event, MediaConfig, Member, NETWORK, Page, SyncReply, UploadedMedia, WhoAmI,
};
use crate::account::Account;
use crate::decode;
use crate::error::{ApiResult, Result};
use crate::transport::http::{ErrorDetails, HttpClient};

const JOIN_TIMEOUT: Duration = Duration::from_secs(10);

type Query<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Api {
    pub(super) http: HttpClient,
    bot_id: OnceCell<String>,
}

impl Api {
    pub(super) fn new(account: Account) -> Result<Self, String> {
        let http = HttpClient::new("the homeserver", None, account, read_error)?;
        Ok(Self { http, bot_id: OnceCell::new() })
    }

    /// Gives the bot's user id, which is fetched once.
    pub(super) async fn bot_id(&self) -> Result<&str> {
        let fetch = async || -> Result<String> {
            let reply = self.get("client/v3/account/whoami", &[]).await?;
            Ok(self.http.decode::<WhoAmI>(&reply)?.user_id)
        };
        Ok(self.bot_id.get_or_try_init(fetch).await?)
    }

    pub(super) async fn sync(&self, query: Query<'_>) -> Result<SyncReply> {
        self.http.decode(&self.get("client/v3/sync", query).await?)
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

    pub(super) async fn event(&self, room: &str, event_id: &str) -> Result<Option<Event>> {
        let reply = self.get_in_room(room, &format!("event/{}", encode(event_id)), &[]).await?;
        Ok(reply.and_then(|reply| decode::event(NETWORK, "event", &reply)))
    }

    /// The server accepts each transaction id once, so sending again is safe.
    pub(super) async fn send(
        &self,
        room: &str,
        transaction_id: &str,
        content: &Value,
    ) -> ApiResult<Value> {
        let path = room_path(room, &format!("send/m.room.message/{transaction_id}"));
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
    pub(super) async fn upload(&self, file: &Upload) -> Result<String> {
        let request = self.request(Method::POST, "media/v3/upload", &[("filename", &file.name)]);
        let request = request.header(CONTENT_TYPE, &file.mime).body(file.data.clone());
        let reply = self.http.json(request).await?;
        Ok(self.http.decode::<UploadedMedia>(&reply)?.content_uri)
    }

    pub(super) async fn download(&self, uri: &str, out: &mut (dyn Write + Send)) -> Result<()> {
        let path = download_path(uri)
            .ok_or_else(|| ChannelFault::Rejected.because("it is not on a homeserver"))?;
        self.http.download(self.request(Method::GET, &path, &[]), out).await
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
