//! WhatsApp's Cloud API: messages come by a webhook, and go by the Graph API.

mod incoming;
mod webhook;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use aws_lc_rs::hmac;
use damda_core::Kind;
use damda_core::channel::{
    Address, Channel, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending, Span, Upload,
    Webhook,
};
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::markdown::Markdown;
use crate::web::{Refusal, Web, file_part, given, number, repeatable, segment, text};
use crate::{Account, Result, needed};

const VERSION: &str = "v26.0";
/// Where files are kept. No other host is given the token.
const OWN_DOMAINS: [&str; 3] = ["fbsbx.com", "facebook.com", "whatsapp.net"];
const MAX_CHARS: usize = 4096;
/// No connection would show that a token has expired.
const CHECK_EVERY: Duration = Duration::from_secs(3600);

/// WhatsApp has no escapes, and no words for a link.
const MARKDOWN: Markdown = Markdown {
    bold: "*",
    italic: "_",
    struck: "~",
    escape: String::from,
    link: |words, url| format!("{words} ({url})"),
    has_languages: false,
};

struct WhatsApp {
    web: Web,
    phone_number_id: String,
    app_secret: hmac::Key,
    verify_token: String,
}

pub(crate) fn adapter(mut account: Account) -> Result<Box<dyn Channel>, String> {
    let phone_number_id = needed("phone_number_id", account.phone_number_id.take())?;
    let app_secret = needed("app_secret_env or app_secret", account.app_secret.take())?;
    let verify_token = account.verify_token.take().filter(|token| !token.is_empty());
    let verify_token = needed("verify_token_env or verify_token", verify_token)?;
    let mut web = Web::new("WhatsApp", Some("https://graph.facebook.com"), account, refusal)?;
    let version = web.base.rsplit_once("/v").filter(|(_, number)| number.parse::<f32>().is_ok());
    if version.is_none() {
        web.base = format!("{}/{VERSION}", web.base);
    }
    let app_secret = hmac::Key::new(hmac::HMAC_SHA256, app_secret.as_bytes());
    Ok(Box::new(WhatsApp { web, phone_number_id, app_secret, verify_token }))
}

/// An error, from an answer or from a receipt.
fn explained(error: &Value) -> String {
    let words = match number(&error["code"]) {
        Some(131_047) => "more than 24 hours have passed since the person last wrote",
        _ => given(&error["error_data"]["details"])
            .or(given(&error["message"]))
            .unwrap_or(text(&error["title"])),
    };
    format!("{}: {words}", error["code"])
}

fn refusal(body: &Value) -> Refusal {
    let (fault, wait_secs) = match number(&body["error"]["code"]) {
        None => return Refusal::default(),
        Some(0 | 190) => (ChannelFault::Unauthorized, None),
        // Too fast for one person.
        Some(131_056) => (ChannelFault::Unavailable(None), Some(6.0)),
        Some(2 | 4 | 80_007 | 130_429 | 131_016 | 131_048) => {
            (ChannelFault::Unavailable(None), None)
        }
        Some(_) => (ChannelFault::Rejected, None),
    };
    Refusal {
        words: explained(&body["error"]),
        wait_secs,
        fault: Some(fault),
        ..Refusal::default()
    }
}

fn text_body(spans: &[Span]) -> Result<Value> {
    let body = MARKDOWN.write(spans);
    if body.encode_utf16().count() > MAX_CHARS {
        return Err(
            ChannelFault::MarkupRefused.because("the markup makes it too long for WhatsApp")
        );
    }
    Ok(json!({"body": body, "preview_url": false}))
}

impl WhatsApp {
    fn request(&self, method: Method, id: &str, edge: &str) -> RequestBuilder {
        let url = format!("{}/{}{edge}", self.web.base, segment(id));
        self.web.client.request(method, url).bearer_auth(&self.web.token)
    }

    async fn post_message(&self, mut body: Value) -> Result<Value> {
        body["messaging_product"] = "whatsapp".into();
        self.web
            .json(self.request(Method::POST, &self.phone_number_id, "/messages").json(&body))
            .await
    }

    async fn upload(&self, file: &Upload) -> Result<Value> {
        let form =
            Form::new().text("messaging_product", "whatsapp").text("type", file.mime.clone());
        let request = self.request(Method::POST, &self.phone_number_id, "/media");
        let uploaded = self
            .web
            .json(request.multipart(form.part("file", file_part(file))))
            .await
            .map_err(repeatable)?;
        let mut media = json!({"id": given(&uploaded["id"]).ok_or_else(|| self.web.garbled())?});
        match file.kind {
            Kind::Document => media["filename"] = file.name.as_str().into(),
            Kind::Audio if file.mime == "audio/ogg" => media["voice"] = true.into(),
            _ => {}
        }
        Ok(media)
    }
}

#[async_trait]
impl Channel for WhatsApp {
    fn manner(&self) -> Manner {
        Manner {
            // The rest is for the markup.
            max_text: 3900,
            max_download_bytes: 100 << 20,
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(1),
            sends_a_sec: 70,
            typing_lasts: Some(Duration::from_secs(25)),
            keeps_no_history: true,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let request = self.request(Method::GET, &self.phone_number_id, "");
        let found = self.web.json(request).await.map_err(|error| match error.kind {
            ChannelFault::Rejected => {
                ChannelFault::Unauthorized.because(format!("{error}; check phone_number_id"))
            }
            _ => error,
        })?;
        let number = given(&found["display_phone_number"]).ok_or_else(|| self.web.garbled())?;
        Ok(format!("signed in as {} ({number})", text(&found["verified_name"])))
    }

    async fn listen(&self, _: &dyn Inbox) -> Result<()> {
        self.check().await?;
        tokio::time::sleep(CHECK_EVERY).await;
        Ok(())
    }

    async fn webhook(&self, call: Webhook<'_>, inbox: &dyn Inbox) -> Result<String> {
        match call.body {
            None => self.handshake(call.query),
            Some(body) => self.take_batch(&call, body, inbox).await.map(|()| String::new()),
        }
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let found = self.web.json(self.request(Method::GET, &file.locator, "")).await?;
        let url = text(&found["url"]);
        if !self.web.is_own(url, &OWN_DOMAINS) {
            return Err(ChannelFault::Rejected.because("its address is not WhatsApp's own"));
        }
        self.web.copy(self.web.client.get(url).bearer_auth(&self.web.token), out).await
    }

    /// A late reply is tried too, since any newer message has opened the window again.
    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let (kind, content) = match content {
            Outgoing::Text(spans) => ("text", text_body(spans)?),
            Outgoing::File(file) => (file.kind.as_str(), self.upload(file).await?),
        };
        let mut body = match &to.route {
            _ if to.is_group => json!({"recipient_type": "group", "to": to.chat}),
            Some(phone) => json!({"recipient_type": "individual", "to": phone}),
            None => json!({"recipient_type": "individual", "recipient": to.chat}),
        };
        (body["type"], body[kind]) = (kind.into(), content);
        if to.is_group && sending.number == 1 {
            body["context"] = json!({"message_id": to.message});
        }
        Ok(given(&self.post_message(body).await?["messages"][0]["id"]).map(Into::into))
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        let body = json!({"status": "read", "message_id": to.message, "typing_indicator": {"type": "text"}});
        self.post_message(body).await.map(drop)
    }
}
