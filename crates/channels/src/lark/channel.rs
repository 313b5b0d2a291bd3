//! Implements `Channel` for Lark and Feishu.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending, Span,
    Written,
};

use super::api::Api;
use super::cards::Card;
use super::outgoing::OutgoingMessage;
use super::{connection, incoming};
use crate::account::Account;
use crate::error::Result;

struct Lark {
    api: Api,
}

pub(super) fn adapter(
    network: &'static str,
    default_url: &'static str,
    account: Account,
) -> Result<Box<dyn Channel>, String> {
    Ok(Box::new(Lark { api: Api::new(network, default_url, account)? }))
}

impl Lark {
    async fn send_text(
        &self,
        to: &Address,
        spans: &[Span],
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        if let Some(card) = sending.preview.map(Card::from_stored) {
            match card.finish(&self.api, spans).await {
                // The card has been closed or deleted.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return outcome.map(|()| card.message_id),
            }
        }
        self.api.send(to, &OutgoingMessage::post(spans)?, sending.key).await?;
        Ok(None)
    }
}

#[async_trait]
impl Channel for Lark {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // A post or a card may have 30 KB, and an escaped character takes five bytes.
            max_text: 4000,
            max_download_bytes: 100 << 20,
            direct_gap: Duration::from_millis(250),
            group_gap: Duration::from_millis(250),
            sends_a_sec: 15,
            // Lark has no typing indicator, but previews need this to be set.
            typing_lasts: Some(Duration::from_secs(3600)),
            has_previews: true,
            drops_repeats: true,
            needs_duration: true,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        Ok(format!("signed in as {}", self.api.bot().await?.app_name))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        connection::listen(&self.api, inbox).await
    }

    async fn read(&self, message_id: &str) -> Result<Option<Written>> {
        let message = self.api.message(message_id).await?;
        Ok(message.map(|message| incoming::fetched(message_id, &message)))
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
        match content {
            Outgoing::Text(spans) => self.send_text(to, spans, sending).await,
            Outgoing::File(file) => {
                let message = self.api.upload(file).await?;
                self.api.send(to, &message, sending.key).await?;
                Ok(None)
            }
        }
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        match shown {
            Some(card) => Card::from_stored(card).update(&self.api, spans).await?,
            None => *shown = Some(Card::show(&self.api, to, spans).await?.to_string()),
        }
        Ok(())
    }
}
