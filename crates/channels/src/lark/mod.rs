//! Lark and Feishu: events come by the long connection, and messages go by the REST API.

mod cards;
mod connection;
mod frame;
mod incoming;
mod outgoing;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Channel, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending, Span, Written,
};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::app::{App, Login};
use crate::web::{Refusal, given, nested, number, segment, text};
use crate::{Account, Result};

struct Lark(App);

pub(crate) fn adapter(
    network: &'static str,
    usual_address: &'static str,
    account: Account,
) -> Result<Box<dyn Channel>, String> {
    let login = Login {
        network,
        usual_address,
        url: |web| format!("{}/open-apis/auth/v3/tenant_access_token/internal", web.base),
        asks: ["app_id", "app_secret"],
        gives: ["tenant_access_token", "expire"],
        refusal,
    };
    Ok(Box::new(Lark(App::new(login, account)?)))
}

/// The code decides, whatever the HTTP status.
fn refusal(body: &Value) -> Refusal {
    let code = number(&body["code"]).unwrap_or(0);
    let fault = match code {
        0 => None,
        99_991_661 | 99_991_663 | 99_991_664 => Some(ChannelFault::Unauthorized),
        1 | 230_020 | 99_991_400 | 1_000_040_343 => Some(ChannelFault::Unavailable(None)),
        _ => Some(ChannelFault::Rejected),
    };
    // Its content is not valid, or is too long.
    let is_about_markup = matches!(code, 230_001 | 230_025);
    Refusal {
        words: format!("{code}: {}", text(&body["msg"])),
        fault,
        is_about_markup,
        wait_secs: None,
    }
}

impl Lark {
    fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        self.0
            .web
            .client
            .request(method, format!("{}/open-apis/{path}", self.0.web.base))
            .bearer_auth(token)
    }

    async fn get(&self, path: &str) -> Result<Value> {
        self.0.json(|token| self.request(Method::GET, path, token)).await
    }

    async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        self.0.json(|token| self.request(method.clone(), path, token).json(body)).await
    }

    /// Its id and its name.
    async fn bot(&self) -> Result<(String, String)> {
        let bot = &self.get("bot/v3/info").await?["bot"];
        Ok((
            given(&bot["open_id"]).ok_or_else(|| self.0.web.garbled())?.into(),
            text(&bot["app_name"]).into(),
        ))
    }
}

#[async_trait]
impl Channel for Lark {
    fn manner(&self) -> Manner {
        Manner {
            // A post or a card takes 30 KB, and an escaped character five bytes.
            max_text: 4000,
            max_download_bytes: 100 << 20,
            direct_gap: Duration::from_millis(250),
            group_gap: Duration::from_millis(250),
            sends_a_sec: 15,
            // There is no sign of typing, only the card.
            typing_lasts: Some(Duration::from_secs(3600)),
            has_previews: true,
            drops_repeats: true,
            needs_duration: true,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        Ok(format!("signed in as {}", self.bot().await?.1))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        self.follow_connection(inbox).await
    }

    async fn read(&self, message: &str) -> Result<Option<Written>> {
        let found = self.get(&format!("im/v1/messages/{}", segment(message))).await?;
        let found = Some(&found["data"]["items"][0])
            .filter(|found| found.is_object() && found["deleted"] != true);
        Ok(found.map(|found| {
            let mut written = incoming::written(
                message,
                text(&found["msg_type"]),
                &nested(&found["body"]["content"]),
            );
            written.text = incoming::with_names(&written.text, &found["mentions"], "");
            written
        }))
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let response = self.0.open(|token| self.request(Method::GET, &file.locator, token)).await?;
        self.0.web.save(response, out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let (kind, content) = match content {
            Outgoing::Text(spans) => {
                if let Some(card) = sending.preview {
                    match self.finish_card(card, spans).await {
                        // The card has been closed or deleted.
                        Err(error) if error.kind == ChannelFault::Rejected => {}
                        outcome => return outcome.map(|()| None),
                    }
                }
                ("post", outgoing::post(spans)?)
            }
            Outgoing::File(file) => self.upload(file).await?,
        };
        self.create_message(to, kind, &content, sending.key).await.map(|()| None)
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        match shown {
            Some(card) => self.write_card(card, spans).await?,
            None => *shown = Some(self.show_card(to, spans).await?),
        }
        Ok(())
    }
}
