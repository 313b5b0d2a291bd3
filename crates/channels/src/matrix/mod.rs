//! Matrix's client API, without end-to-end encryption.

mod incoming;
mod sync;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Channel, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending, Span, Upload,
    plain_text,
};
use damda_core::{Kind, MessageId};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::web::{Refusal, Web, text};
use crate::{Account, Result, html};

const TYPING: Duration = Duration::from_secs(10);

struct Matrix {
    web: Web,
    user_id: OnceCell<String>,
}

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let refusal = |body: &Value| Refusal {
        words: text(&body["error"]).into(),
        wait_secs: body["retry_after_ms"].as_f64().map(|millis| millis / 1000.0),
        is_about_markup: body["errcode"] == "M_TOO_LARGE" && text(&body["error"]).contains("event"),
        fault: None,
    };
    Ok(Box::new(Matrix {
        web: Web::new("the homeserver", None, account, refusal)?,
        user_id: OnceCell::new(),
    }))
}

fn escaped(segment: &str) -> String {
    utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string()
}

fn text_content(spans: &[Span]) -> Value {
    let mut content = json!({"msgtype": "m.text", "body": plain_text(spans), "m.mentions": {}});
    if spans.iter().any(|span| !span.styles.is_empty()) {
        content["format"] = "org.matrix.custom.html".into();
        content["formatted_body"] = html::write(spans, "<br>").into();
    }
    content
}

fn edit_of(event: &str, spans: &[Span]) -> Value {
    let mut content = text_content(spans);
    content["m.new_content"] = content.clone();
    content["m.relates_to"] = json!({"rel_type": "m.replace", "event_id": event});
    content
}

/// In its thread; in a group, as a reply.
fn placed(to: &Address, mut content: Value) -> Value {
    let answered = json!({"event_id": to.message});
    match &to.thread {
        Some(root) => {
            content["m.relates_to"] = json!({"rel_type": "m.thread", "event_id": root, "is_falling_back": true, "m.in_reply_to": answered});
        }
        None if to.is_group => content["m.relates_to"] = json!({"m.in_reply_to": answered}),
        None => {}
    }
    content
}

impl Matrix {
    fn request(&self, method: Method, path: &str, query: &[(&str, &str)]) -> RequestBuilder {
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let mark = if query.is_empty() { "" } else { "?" };
        let url = format!("{}/_matrix/{path}{mark}{query}", self.web.base);
        self.web.client.request(method, url).bearer_auth(&self.web.token)
    }

    fn in_room(
        &self,
        method: Method,
        room: &str,
        path: &str,
        query: &[(&str, &str)],
    ) -> RequestBuilder {
        self.request(method, &format!("client/v3/rooms/{}/{path}", escaped(room)), query)
    }

    async fn me(&self) -> Result<&str> {
        let asking = async || {
            let me =
                self.web.json(self.request(Method::GET, "client/v3/account/whoami", &[])).await?;
            me["user_id"].as_str().map(str::to_owned).ok_or_else(|| self.web.garbled())
        };
        Ok(self.user_id.get_or_try_init(asking).await?)
    }

    async fn put(&self, to: &Address, key: &str, content: Value) -> Result<Value> {
        let request =
            self.in_room(Method::PUT, &to.chat, &format!("send/m.room.message/{key}"), &[]);
        self.web.json(request.json(&content)).await
    }

    async fn set_typing(&self, to: &Address, typing: Value) -> Result<()> {
        let request = self.in_room(
            Method::PUT,
            &to.chat,
            &format!("typing/{}", escaped(self.me().await?)),
            &[],
        );
        self.web.open(request.json(&typing)).await.map(drop)
    }
}

#[async_trait]
impl Channel for Matrix {
    fn manner(&self) -> Manner {
        Manner {
            // An edit holds its text four times, in an event of 64 kB.
            max_text: 4000,
            max_download_bytes: u64::MAX,
            // The server's own limits are met as they come.
            direct_gap: Duration::ZERO,
            group_gap: Duration::ZERO,
            sends_a_sec: 100,
            typing_lasts: Some(TYPING),
            drops_repeats: true,
            has_previews: true,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        Ok(format!("signed in as {}", self.me().await?))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        self.sync(inbox).await
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let is_plain = |(server, id): &(&str, &str)| {
            [server, id].iter().all(|part| part.contains(|c| c != '.'))
        };
        let place = file
            .locator
            .strip_prefix("mxc://")
            .and_then(|place| place.split_once('/'))
            .filter(is_plain);
        let (server, id) =
            place.ok_or_else(|| ChannelFault::Rejected.because("it is not on a homeserver"))?;
        let path = format!("client/v1/media/download/{}/{}", escaped(server), escaped(id));
        self.web.copy(self.request(Method::GET, &path, &[]), out).await
    }

    async fn max_upload_bytes(&self) -> Option<u64> {
        self.web.json(self.request(Method::GET, "client/v1/media/config", &[])).await.ok()?["m.upload.size"].as_u64()
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        Sending { key, preview, .. }: Sending<'_>,
    ) -> Result<Option<String>> {
        let content = match (content, preview) {
            (Outgoing::Text(spans), Some(event)) => edit_of(event, spans),
            (Outgoing::Text(spans), None) => placed(to, text_content(spans)),
            (Outgoing::File(Upload { kind, name, mime, data, .. }), _) => {
                let upload = self.request(Method::POST, "media/v3/upload", &[("filename", name)]);
                let uploaded =
                    self.web.json(upload.header(CONTENT_TYPE, mime).body(data.clone())).await?;
                let kind = if *kind == Kind::Document { "file" } else { kind.as_str() };
                let content = json!({
                    "msgtype": format!("m.{kind}"),
                    "body": name,
                    "url": uploaded["content_uri"],
                    "info": {"mimetype": mime, "size": data.len()},
                    "m.mentions": {},
                });
                placed(to, content)
            }
        };
        self.put(to, key, content).await?;
        // A message does not end the sign of typing, which at worst runs out.
        let _ = self.set_typing(to, json!({"typing": false})).await;
        Ok(None)
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        self.set_typing(to, json!({"typing": true, "timeout": TYPING.as_millis() as u64})).await
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        let content = shown
            .as_ref()
            .map_or_else(|| placed(to, text_content(spans)), |event| edit_of(event, spans));
        let sent = self.put(to, MessageId::generate().as_str(), content).await?;
        shown.get_or_insert_with(|| text(&sent["event_id"]).into());
        Ok(())
    }
}
