//! Implements `Channel` for DingTalk.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::Kind;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending, Span,
    Upload,
};

use super::api::{Api, DOMAIN};
use super::outgoing::{Template, TextMessage};
use super::route::Route;
use super::stream;
use crate::account::Account;
use crate::error::Result;

struct DingTalk {
    api: Api,
}

pub(super) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    Ok(Box::new(DingTalk { api: Api::new(account)? }))
}

impl DingTalk {
    async fn send_text(&self, to: &Address, spans: &[Span], sending: Sending<'_>) -> Result<()> {
        let http = &self.api.app.http;
        let message = TextMessage::new(spans)?;
        if !sending.is_late
            && let Some(webhook) = Route::of(to).webhook
            && http.is_trusted_url(&webhook, &[DOMAIN])
        {
            let request = http.client.post(webhook).json(&message.webhook_body());
            let Err(error) = http.json(request).await else { return Ok(()) };
            // A refusal means that the webhook has expired early, so the robot API is tried.
            if !matches!(error.kind, ChannelFault::Rejected | ChannelFault::Unauthorized) {
                return Err(error.into());
            }
        }
        self.api.send(to, &message.template).await
    }

    async fn send_file(&self, to: &Address, file: &Upload) -> Result<()> {
        let api = &self.api;
        let template = match (file.kind, file.duration, &file.cover) {
            (Kind::Image, ..) => Template::image(&api.upload("image", file).await?),
            (Kind::Audio, Some(duration), _) => {
                Template::audio(&api.upload("voice", file).await?, duration)
            }
            (Kind::Video, Some(duration), Some(cover)) => {
                let cover = Upload {
                    name: "cover.jpg".into(),
                    mime: "image/jpeg".into(),
                    data: cover.clone(),
                    ..file.clone()
                };
                let video_id = api.upload("video", file).await?;
                let cover_id = api.upload("image", &cover).await?;
                Template::video(&video_id, &cover_id, duration)
            }
            _ => Template::file(&api.upload("file", file).await?, &file.name),
        };
        api.send(to, &template).await
    }
}

#[async_trait]
impl Channel for DingTalk {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // DingTalk's limit is 4,000, and the rest is left for markup.
            max_text: 3500,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_millis(500),
            // A group accepts 20 messages a minute.
            group_gap: Duration::from_secs(3),
            sends_a_sec: 18,
            needs_duration: true,
            needs_cover: true,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        self.api.app.token().await?;
        Ok(format!("signed in as the app {}", self.api.app.app_id))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        stream::listen(&self.api.app, inbox).await
    }

    /// The file's URL is signed, and an added header would break the signature.
    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let http = &self.api.app.http;
        let url = self.api.download_url(&file.locator).await?;
        http.download(http.client.get(url), out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        match content {
            Outgoing::Text(spans) => self.send_text(to, spans, sending).await?,
            Outgoing::File(file) => self.send_file(to, file).await?,
        }
        Ok(None)
    }
}
