//! Implements `Channel` for Discord.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, MenuCommand, Outgoing, RemoteFile,
    Sending, Span,
};
use reqwest::Method;
use reqwest::header::CONTENT_LENGTH;
use serde_json::Value;

use super::api::Api;
use super::gateway::DiscordGateway;
use super::payloads::{CurrentUser, Identified};
use super::{commands, outgoing};
use crate::account::Account;
use crate::bookmarks::Bookmarks;
use crate::error::Result;
use crate::transport::gateway;

struct Discord {
    api: Arc<Api>,
    gateway: DiscordGateway,
}

pub(super) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let bookmarks = Bookmarks(account.storage()?);
    let api = Arc::new(Api::new(account)?);
    Ok(Box::new(Discord { gateway: DiscordGateway::new(api.clone(), bookmarks), api }))
}

impl Discord {
    async fn create(&self, to: &Address, spans: &[Span], nonce: Option<&str>) -> Result<Value> {
        let body = outgoing::text_message(to, spans, nonce)?;
        let request = self.api.in_channel(Method::POST, to, "messages");
        Ok(self.api.http.json(request.json(&body)).await?)
    }

    async fn edit(&self, to: &Address, message_id: &str, spans: &[Span]) -> Result<()> {
        let body = outgoing::edit(spans)?;
        let request = self.api.in_channel(Method::PATCH, to, &format!("messages/{message_id}"));
        self.api.http.json(request.json(&body)).await?;
        Ok(())
    }

    async fn send_text(&self, to: &Address, spans: &[Span], sending: Sending<'_>) -> Result<()> {
        if let Some(message_id) = sending.preview {
            match self.edit(to, message_id, spans).await {
                // Someone has deleted the preview.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return outcome,
            }
        }
        self.create(to, spans, Some(sending.key)).await?;
        Ok(())
    }
}

#[async_trait]
impl Channel for Discord {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // Discord's limit is 2,000, and the rest is left for markup.
            max_text: 1800,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(1),
            sends_a_sec: 45,
            typing_lasts: Some(Duration::from_secs(10)),
            drops_repeats: true,
            has_previews: true,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let user: CurrentUser = self.api.http.decode(&self.api.get("users/@me").await?)?;
        Ok(format!("signed in as {}", user.username))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        gateway::listen(&self.gateway, inbox).await
    }

    async fn publish_commands(&self, menu: &[MenuCommand]) -> Result<()> {
        let application: Identified =
            self.api.http.decode(&self.api.get("oauth2/applications/@me").await?)?;
        let request =
            self.api.request(Method::PUT, &format!("applications/{}/commands", application.id));
        self.api.http.json(request.json(&commands::definitions(menu))).await?;
        Ok(())
    }

    /// An attachment's URL is signed, so the token is not sent with it.
    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let http = &self.api.http;
        http.download(http.client.get(&file.locator), out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        match content {
            Outgoing::Text(spans) => self.send_text(to, spans, sending).await?,
            Outgoing::File(file) => {
                let form = outgoing::file_message(to, file, sending.key);
                let request = self.api.in_channel(Method::POST, to, "messages");
                self.api.http.json(request.multipart(form)).await?;
            }
        }
        Ok(None)
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        let request = self.api.in_channel(Method::POST, to, "typing");
        self.api.http.send(request.header(CONTENT_LENGTH, 0)).await?;
        Ok(())
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        if let Some(message_id) = shown {
            return self.edit(to, message_id, spans).await;
        }
        let sent: Identified = self.api.http.decode(&self.create(to, spans, None).await?)?;
        *shown = Some(sent.id);
        Ok(())
    }
}
