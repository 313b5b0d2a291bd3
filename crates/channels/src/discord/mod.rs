//! Discord: messages come by its gateway, and go by its REST API.

mod gateway;
mod incoming;
mod markdown;

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Channel, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending, Span,
};
use moka::sync::Cache;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH};
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::web::{Refusal, Web, file_part, text};
use crate::{Account, Result};

const SUPPRESS_EMBEDS: u32 = 1 << 2;

struct Discord {
    web: Web,
    /// For each channel, the one that it is a thread of.
    parents: Cache<String, Option<incoming::Parent>>,
    /// Set once Discord has refused the privileged intent.
    lacks_content: AtomicBool,
}

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let refusal = |body: &Value| Refusal {
        words: text(&body["message"]).into(),
        wait_secs: body["retry_after"].as_f64(),
        ..Refusal::default()
    };
    let mut web = Web::new("Discord", Some("https://discord.com"), account, refusal)?;
    web.base = format!("{}/api/v10", web.base.trim_end_matches("/v10").trim_end_matches("/api"));
    Ok(Box::new(Discord { web, parents: Cache::new(10_000), lacks_content: false.into() }))
}

fn channel_path(to: &Address) -> String {
    format!("channels/{}", to.thread.as_ref().unwrap_or(&to.chat))
}

/// Nobody is pinged, and no link is fetched.
fn body(to: &Address, content: &str, key: Option<&str>) -> Value {
    let mut body =
        json!({"content": content, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS});
    if let Some(key) = key {
        (body["nonce"], body["enforce_nonce"]) = (key.into(), true.into());
    }
    if to.is_group {
        body["message_reference"] = json!({"message_id": to.message, "fail_if_not_exists": false});
    }
    body
}

impl Discord {
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.web.client.request(method, format!("{}/{path}", self.web.base));
        request.header(AUTHORIZATION, format!("Bot {}", self.web.token))
    }

    async fn create(&self, to: &Address, spans: &[Span], key: Option<&str>) -> Result<Value> {
        let request = self.request(Method::POST, &format!("{}/messages", channel_path(to)));
        self.web.json(request.json(&body(to, &markdown::write(spans)?, key))).await
    }

    async fn edit(&self, to: &Address, id: &str, spans: &[Span]) -> Result<()> {
        let request = self.request(Method::PATCH, &format!("{}/messages/{id}", channel_path(to)));
        let body = json!({"content": markdown::write(spans)?, "allowed_mentions": {"parse": []}});
        self.web.json(request.json(&body)).await.map(drop)
    }
}

#[async_trait]
impl Channel for Discord {
    fn manner(&self) -> Manner {
        Manner {
            // The rest of its 2,000 is for the markup.
            max_text: 1800,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(1),
            sends_a_sec: 45,
            typing_lasts: Some(Duration::from_secs(10)),
            drops_repeats: true,
            has_previews: true,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let me = self.web.json(self.request(Method::GET, "users/@me")).await?;
        Ok(format!("signed in as {}", me["username"].as_str().ok_or_else(|| self.web.garbled())?))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        crate::gateway::follow(self, inbox).await
    }

    /// Its links are signed, and get no token.
    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        self.web.copy(self.web.client.get(&file.locator), out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        Sending { key, preview, .. }: Sending<'_>,
    ) -> Result<Option<String>> {
        match content {
            Outgoing::Text(spans) => {
                if let Some(id) = preview {
                    match self.edit(to, id, spans).await {
                        // Someone has deleted the preview.
                        Err(error) if error.kind == ChannelFault::Rejected => {}
                        outcome => return outcome.map(|()| None),
                    }
                }
                self.create(to, spans, Some(key)).await.map(|_| None)
            }
            Outgoing::File(file) => {
                let form = Form::new()
                    .text("payload_json", body(to, "", Some(key)).to_string())
                    .part("files[0]", file_part(file))
                    .percent_encode_noop();
                let request = self.request(Method::POST, &format!("{}/messages", channel_path(to)));
                self.web.json(request.multipart(form)).await.map(|_| None)
            }
        }
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        let request = self.request(Method::POST, &format!("{}/typing", channel_path(to)));
        self.web.open(request.header(CONTENT_LENGTH, 0)).await.map(drop)
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        match shown {
            Some(id) => self.edit(to, id, spans).await?,
            None => *shown = self.create(to, spans, None).await?["id"].as_str().map(Into::into),
        }
        Ok(())
    }
}
