//! Implements `Channel` for Matrix.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::MessageId;
use damda_core::channel::{
    Address, Capabilities, Channel, Inbox, Outgoing, RemoteFile, Sending, Span,
};
use serde_json::json;

use super::api::Api;
use super::payloads::SentEvent;
use super::{outgoing, sync};
use crate::account::Account;
use crate::error::Result;

const TYPING_MILLIS: u64 = 10_000;

struct Matrix {
    api: Api,
}

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    Ok(Box::new(Matrix { api: Api::new(account)? }))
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
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        Ok(format!("signed in as {}", self.api.bot_id().await?))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        sync::listen(&self.api, inbox).await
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
        let content = match (content, sending.preview) {
            (Outgoing::Text(spans), Some(event_id)) => outgoing::edit(event_id, spans),
            (Outgoing::Text(spans), None) => outgoing::text_message(to, spans),
            (Outgoing::File(file), _) => {
                outgoing::file_message(to, file, &self.api.upload(file).await?)
            }
        };
        self.api.send(&to.chat, sending.key, &content).await?;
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
        let content = match shown {
            Some(event_id) => outgoing::edit(event_id, spans),
            None => outgoing::text_message(to, spans),
        };
        let reply = self.api.send(&to.chat, MessageId::generate().as_str(), &content).await?;
        if shown.is_none() {
            *shown = Some(self.api.http.decode::<SentEvent>(&reply)?.event_id);
        }
        Ok(())
    }
}
