//! Implements `Channel` for Matrix.

use std::io::Write;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::MessageId;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending, Span,
    Upload,
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde_json::{Value, json};

use super::api::Api;
use super::encryption::Encryption;
use super::payloads::SentEvent;
use super::{outgoing, sync};
use crate::account::Account;
use crate::error::Result;

const TYPING_MILLIS: u64 = 10_000;

/// Synapse lets an account send ten events at once, and then one every five seconds. Previews
/// take at most a third of the first and half of the second, in all rooms together.
const PREVIEW_BURST: NonZeroU32 = NonZeroU32::new(3).unwrap();
const PREVIEWS_A_MINUTE: NonZeroU32 = NonZeroU32::new(6).unwrap();

struct Matrix {
    api: Arc<Api>,
    encryption: Encryption,
    previews: DefaultDirectRateLimiter,
}

pub(super) fn adapter(mut account: Account) -> Result<Box<dyn Channel>, String> {
    let (storage, recovery_key) = (account.storage()?, account.recovery_key.take());
    let api = Arc::new(Api::new(account)?);
    Ok(Box::new(Matrix {
        encryption: Encryption::new(api.clone(), storage, recovery_key),
        api,
        previews: RateLimiter::direct(
            Quota::per_minute(PREVIEWS_A_MINUTE).allow_burst(PREVIEW_BURST),
        ),
    }))
}

impl Matrix {
    /// Encrypts the message if the room has `settings`. Without a usable device the bot has read
    /// nothing that was encrypted, and so may say that in the clear.
    async fn post(
        &self,
        room: &str,
        settings: Option<&Value>,
        transaction_id: &str,
        content: &Value,
    ) -> Result<Value> {
        if let Some(settings) = settings
            && let Some(device) = &*self.encryption.device().await?
        {
            let members = self.api.members(room).await?;
            let readers = members.iter().filter(|member| {
                member.content.membership != "ban" && member.content.membership != "knock"
            });
            let readers = Vec::from_iter(readers.map(|member| member.user_id.as_str()));
            if readers.is_empty() {
                return Err(ChannelFault::Rejected.because("the room's members cannot be read"));
            }
            let encrypted = device.encrypt(room, &readers, settings, content).await?;
            return Ok(self.api.send(room, "m.room.encrypted", transaction_id, &encrypted).await?);
        }
        Ok(self.api.send(room, "m.room.message", transaction_id, content).await?)
    }

    /// Gives what the file's message refers to it by.
    async fn upload(&self, file: &Upload, is_encrypted: bool) -> Result<Value> {
        if !is_encrypted {
            return Ok(self.api.upload(&file.name, &file.mime, file.data.clone()).await?.into());
        }
        let data = file.data.clone();
        let encrypting = tokio::task::spawn_blocking(move || damda_olm::encrypt_file(&data));
        let (data, mut source) =
            encrypting.await.map_err(|error| ChannelFault::Rejected.because(error))??;
        source["url"] =
            self.api.upload("file", "application/octet-stream", data.into()).await?.into();
        Ok(source)
    }
}

#[async_trait]
impl Channel for Matrix {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // An event may have 64 kB, and an edit holds its text four times.
            max_text: 4000,
            max_download_bytes: u64::MAX,
            // Each server has its own rate limits, which are waited out when they are hit.
            direct_gap: Duration::ZERO,
            group_gap: Duration::ZERO,
            sends_a_sec: 100,
            typing_lasts: Some(Duration::from_millis(TYPING_MILLIS)),
            drops_repeats: true,
            has_previews: true,
            preview_gap: Duration::from_secs(3),
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        self.encryption.check().await?;
        Ok(format!("signed in as {}, with encryption", self.api.bot_id().await?))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        sync::listen(&self.api, &self.encryption, inbox).await
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        self.api.download(&file.locator, out).await
    }

    async fn max_upload_bytes(&self) -> Option<u64> {
        self.api.media_config().await.ok()?.max_upload_bytes
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let settings = self.api.encryption_settings(&to.chat).await?;
        let content = match (content, sending.preview) {
            (Outgoing::Text(spans), Some(event_id)) => outgoing::edit(event_id, spans),
            (Outgoing::Text(spans), None) => outgoing::text_message(to, spans),
            (Outgoing::File(file), _) => {
                outgoing::file_message(to, file, self.upload(file, settings.is_some()).await?)
            }
        };
        self.post(&to.chat, settings.as_ref(), sending.key, &content).await?;
        // A message does not clear the typing indicator. If this fails, the indicator times out.
        let _ = self.api.set_typing(&to.chat, &json!({"typing": false})).await;
        Ok(None)
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        self.api.set_typing(&to.chat, &json!({"typing": true, "timeout": TYPING_MILLIS})).await
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        if self.previews.check().is_err() {
            return Ok(());
        }
        let settings = self.api.encryption_settings(&to.chat).await?;
        let content = match shown {
            Some(event_id) => outgoing::edit(event_id, spans),
            None => outgoing::text_message(to, spans),
        };
        let reply = self
            .post(&to.chat, settings.as_ref(), MessageId::generate().as_str(), &content)
            .await?;
        if shown.is_none() {
            *shown = Some(self.api.http.decode::<SentEvent>(&reply)?.event_id);
        }
        Ok(())
    }
}
