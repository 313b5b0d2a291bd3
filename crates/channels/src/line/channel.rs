//! Implements `Channel` for LINE.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use damda_core::channel::{
    Address, Capabilities, Change, Channel, ChannelFault, Inbox, Incoming, Outgoing, RemoteFile,
    Sending, Storage, Webhook,
};
use moka::sync::Cache;
use serde_json::{Value, json};

use super::api::Api;
use super::payloads::{Event, NETWORK, Notification};
use super::{incoming, outgoing};
use crate::account::{Account, required};
use crate::decode;
use crate::error::Result;
use crate::transport::signature::SigningKey;

/// There is no connection that would fail when the token is revoked, so it is checked this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(3600);
const LOADING_SECS: u64 = 20;

struct Line {
    api: Api,
    signing_key: SigningKey,
    /// Has the ids of the bot's messages to groups, since a quote does not say whose it is.
    storage: Arc<dyn Storage>,
    names: Cache<String, String>,
}

pub(super) fn adapter(mut account: Account) -> Result<Box<dyn Channel>, String> {
    let secret = required("app_secret_env or app_secret", account.app_secret.take())?;
    Ok(Box::new(Line {
        signing_key: SigningKey::new(&secret),
        storage: account.storage()?,
        api: Api::new(account)?,
        names: Cache::builder().max_capacity(10_000).time_to_live(CHECK_INTERVAL).build(),
    }))
}

impl Line {
    /// Adds what an event leaves out.
    async fn complete(&self, message: &mut Incoming) -> Result<()> {
        let Incoming { address, sender, .. } = &*message;
        if !self.names.contains_key(sender)
            && let Ok(name) = self.api.name(address, sender).await
        {
            self.names.insert(sender.clone(), name);
        }
        message.sender_name = self.names.get(sender).unwrap_or_else(|| sender.clone());
        if let Some(quoted) = message.quoted_id.as_ref().filter(|_| message.address.is_group) {
            message.is_for_bot |= self.storage.get(&format!("sent/{quoted}")).await?.is_some();
        }
        Ok(())
    }

    /// A reply token works once, so only the first message can be a reply.
    async fn deliver(&self, to: &Address, message: &Value, sending: Sending<'_>) -> Result<Value> {
        if let Some(token) = to.route.as_ref().filter(|_| sending.number == 1 && !sending.is_late) {
            match self
                .api
                .post("message/reply", &json!({"replyToken": token, "messages": [message]}))
                .await
            {
                // The token has expired, or was used before a crash.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return Ok(outcome?),
            }
        }
        Ok(self.api.push(&to.chat, message, &outgoing::retry_key(sending.key)).await?)
    }
}

#[async_trait]
impl Channel for Line {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            max_text: 5000,
            max_download_bytes: u64::MAX,
            sends_a_sec: 100,
            typing_lasts: Some(Duration::from_secs(LOADING_SECS)),
            keeps_no_history: true,
            needs_duration: true,
            fetches_files: true,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let bot = self.api.bot().await?;
        if !self.api.has_active_webhook().await? {
            return Err(ChannelFault::Rejected.because(
                "the channel's webhook is not set or not in use, so no message arrives; set it \
                 under Messaging API in the LINE Developers Console",
            ));
        }
        Ok(format!("signed in as {}", bot.display_name))
    }

    async fn listen(&self, _: &dyn Inbox) -> Result<()> {
        self.api.bot().await?;
        tokio::time::sleep(CHECK_INTERVAL).await;
        Ok(())
    }

    async fn webhook(&self, call: Webhook<'_>, inbox: &dyn Inbox) -> Result<String> {
        let body = call.body.unwrap_or_default();
        let header = call.headers.iter().find(|(name, _)| *name == "x-line-signature");
        self.signing_key.verify(body, header.and_then(|(_, value)| STANDARD.decode(value).ok()))?;
        let notification =
            decode::event::<Notification>(NETWORK, "notification", &decode::parse(body));
        let mut events = decode::events::<Event>(
            NETWORK,
            "event",
            &notification.map(|it| it.events).unwrap_or_default(),
        );
        // Events that are delivered again come in no particular order.
        events.sort_by_key(|event| event.timestamp);
        let mut messages = Vec::from_iter(events.into_iter().filter_map(incoming::message));
        for message in &mut messages {
            self.complete(message).await?;
        }
        inbox.take(messages, None).await?;
        Ok(String::new())
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        self.api.download(&file.locator, out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let reply = self.deliver(to, &outgoing::message(content)?, sending).await?;
        let id = reply["sentMessages"][0]["id"].as_str();
        if let Some(id) = id.filter(|_| to.is_group) {
            // An error would have the message sent again.
            let _ = self
                .storage
                .write(vec![Change::PutBriefly(format!("sent/{id}"), String::new())])
                .await;
        }
        Ok(id.map(Into::into))
    }

    /// Only a direct chat can show that an answer is coming.
    async fn typing(&self, to: &Address) -> Result<()> {
        if !to.is_group {
            let body = json!({"chatId": to.chat, "loadingSeconds": LOADING_SECS});
            self.api.post("chat/loading/start", &body).await?;
        }
        Ok(())
    }
}
