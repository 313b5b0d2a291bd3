//! Telegram's Bot API, by long polling.

mod incoming;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::Kind;
use damda_core::channel::{
    Address, Channel, ChannelError, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending,
    Span,
};
use reqwest::RequestBuilder;
use reqwest::multipart::Form;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::web::{POLL_SECS, Refusal, Web, file_part, items, text};
use crate::{Account, html};
use incoming::Bot;

/// Keeps a server that never waits from being asked without pause.
const EMPTY_POLL: Duration = Duration::from_millis(50);

struct Telegram(Web);

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let refusal = |body: &Value| Refusal {
        words: text(&body["description"]).into(),
        wait_secs: body["parameters"]["retry_after"].as_f64(),
        fault: None,
        is_about_markup: text(&body["description"]).to_lowercase().contains("entit"),
    };
    let web = Web::new("Telegram", Some("https://api.telegram.org"), account, refusal)?;
    if !web.token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":_-".contains(&byte)) {
        return Err("the token has characters that none of BotFather's has".into());
    }
    Ok(Box::new(Telegram(web)))
}

fn number(id: &str) -> Option<i64> {
    id.parse().ok()
}

/// Where a message goes.
fn place(to: &Address) -> Value {
    json!({"chat_id": number(&to.chat), "message_thread_id": to.thread.as_deref().and_then(number)})
}

/// In a group, a reply shows which message it answers.
fn reply(to: &Address) -> Value {
    let mut fields = place(to);
    if to.is_group {
        fields["reply_parameters"] =
            json!({"message_id": number(&to.message), "allow_sending_without_reply": true});
    }
    fields
}

fn with_text(mut fields: Value, spans: &[Span]) -> Value {
    match spans {
        [Span { text, styles }] if styles.is_empty() => fields["text"] = text.as_str().into(),
        _ => {
            (fields["text"], fields["parse_mode"]) =
                (html::write(spans, "\n").into(), "HTML".into())
        }
    }
    fields
}

impl Telegram {
    fn post(&self, method: &str) -> RequestBuilder {
        self.0.client.post(format!("{}/bot{}/{method}", self.0.base, self.0.token))
    }

    /// Fields that are null are left out.
    async fn call(&self, method: &str, mut fields: Value) -> Result<Value, ChannelError> {
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let mut answer = self.0.json(self.post(method).json(&fields)).await?;
        answer.get_mut("result").map(Value::take).ok_or_else(|| self.0.garbled())
    }

    async fn bot(&self) -> Result<Bot, ChannelError> {
        let me = self.call("getMe", json!({})).await?;
        let (id, username) =
            me["id"].as_i64().zip(me["username"].as_str()).ok_or_else(|| self.0.garbled())?;
        Ok(Bot { id, username: username.into() })
    }

    /// Gives the message's id. Telegram would otherwise fetch whatever a model links to.
    async fn write(
        &self,
        to: &Address,
        spans: &[Span],
        replacing: Option<&str>,
    ) -> Result<Option<String>, ChannelError> {
        let (method, mut fields) = match replacing {
            Some(id) => {
                ("editMessageText", json!({"chat_id": number(&to.chat), "message_id": number(id)}))
            }
            None => ("sendMessage", reply(to)),
        };
        fields["link_preview_options"] = json!({"is_disabled": true});
        match self.call(method, with_text(fields, spans)).await {
            Err(error) if error.message.contains("not modified") => Ok(replacing.map(Into::into)),
            sent => Ok(sent?["message_id"].as_i64().map(|id| id.to_string())),
        }
    }
}

#[async_trait]
impl Channel for Telegram {
    fn manner(&self) -> Manner {
        Manner {
            max_text: 4096,
            max_download_bytes: 20 << 20,
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(3),
            sends_a_sec: 30,
            typing_lasts: Some(Duration::from_secs(5)),
            drops_repeats: false,
            has_previews: true,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String, ChannelError> {
        Ok(format!("signed in as @{}", self.bot().await?.username))
    }

    /// An offset confirms the updates before it. None is kept once that is done, since ids may
    /// start anew below it; Telegram itself knows what is still unconfirmed.
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), ChannelError> {
        let (bot, mut offset) = (self.bot().await?, None);
        loop {
            let asking =
                json!({"offset": offset, "timeout": POLL_SECS, "allowed_updates": ["message"]});
            let (asked, updates) = (Instant::now(), self.call("getUpdates", asking).await?);
            let updates = items(&updates);
            match updates.iter().filter_map(|update| update["update_id"].as_i64()).max() {
                Some(last) => {
                    inbox
                        .take(
                            updates.iter().filter_map(|update| bot.message(update)).collect(),
                            None,
                        )
                        .await?;
                    offset = last.checked_add(1);
                }
                None => {
                    offset = None;
                    tokio::time::sleep_until(asked + EMPTY_POLL).await;
                }
            }
        }
    }

    async fn download(
        &self,
        file: &RemoteFile,
        out: &mut (dyn Write + Send),
    ) -> Result<(), ChannelError> {
        let found = self.call("getFile", json!({"file_id": file.locator})).await?;
        let (web, path) = (&self.0, found["file_path"].as_str().ok_or_else(|| self.0.garbled())?);
        web.copy(web.client.get(format!("{}/file/bot{}/{path}", web.base, web.token)), out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        Sending { preview, .. }: Sending<'_>,
    ) -> Result<Option<String>, ChannelError> {
        let file = match content {
            Outgoing::File(file) => file,
            Outgoing::Text(spans) => {
                return match self.write(to, spans, preview).await {
                    // Someone has deleted the preview.
                    Err(error) if error.kind == ChannelFault::Rejected && preview.is_some() => {
                        self.write(to, spans, None).await
                    }
                    outcome => outcome,
                };
            }
        };
        let (method, field) = match file.kind {
            Kind::Image => ("sendPhoto", "photo"),
            Kind::Audio => ("sendVoice", "voice"),
            Kind::Video => ("sendVideo", "video"),
            _ => ("sendDocument", "document"),
        };
        let mut form = Form::new().part(field, file_part(file));
        for (name, value) in
            reply(to).as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            form = form.text(name.clone(), value.to_string());
        }
        self.0.json(self.post(method).multipart(form)).await.map(|_| None)
    }

    async fn typing(&self, to: &Address) -> Result<(), ChannelError> {
        let mut fields = place(to);
        fields["action"] = "typing".into();
        self.call("sendChatAction", fields).await.map(drop)
    }

    /// A draft goes away by itself, but groups have none.
    async fn preview(
        &self,
        to: &Address,
        text: &[Span],
        shown: &mut Option<String>,
    ) -> Result<(), ChannelError> {
        if to.is_group {
            *shown = self.write(to, text, shown.as_deref()).await?;
            return Ok(());
        }
        let mut fields = with_text(place(to), text);
        fields["draft_id"] = number(&to.message).into();
        self.call("sendMessageDraft", fields).await.map(drop)
    }
}
