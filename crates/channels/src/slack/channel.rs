//! Implements `Channel` for Slack.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending, Span,
    Written,
};

use super::api::Api;
use super::events::Events;
use super::payloads::{Message, NETWORK, Posted};
use super::{incoming, outgoing, socket};
use crate::account::Account;
use crate::bookmarks::Bookmarks;
use crate::decode;
use crate::error::Result;

struct Slack {
    api: Arc<Api>,
    events: Events,
}

pub(super) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let bookmarks = Bookmarks(account.storage()?);
    let api = Arc::new(Api::new(account)?);
    Ok(Box::new(Slack { events: Events::new(api.clone(), bookmarks), api }))
}

impl Slack {
    async fn send_text(&self, to: &Address, spans: &[Span], preview: Option<&str>) -> Result<()> {
        if let Some(ts) = preview {
            match self.api.call("chat.update", &outgoing::update(to, ts, spans)).await {
                // Someone has deleted the preview.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        match (
            self.api.call("chat.postMessage", &outgoing::post_message(to, spans)).await,
            &to.route,
        ) {
            // A slash command can be given in a chat that the bot is not in.
            (Err(error), Some(response_url)) if error.kind == ChannelFault::Rejected => {
                self.api.respond(response_url, &outgoing::content(spans)).await
            }
            (outcome, _) => Ok(outcome.map(drop)?),
        }
    }
}

#[async_trait]
impl Channel for Slack {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            max_text: 3000,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(1),
            sends_a_sec: 10,
            // A bot has no typing indicator, but previews need this to be set.
            typing_lasts: Some(Duration::from_secs(3600)),
            has_previews: true,
            // Slack allows 50 edits a minute.
            preview_gap: Duration::from_secs(2),
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let bot = self.api.bot().await?;
        self.api.socket_url().await?;
        match &self.api.missing_scopes().await?[..] {
            [] => Ok(format!("signed in as {} in {}", bot.user, bot.team)),
            missing => Err(ChannelFault::Rejected.because(format!(
                "the app lacks the scopes {}; add them, and install it again",
                missing.join(", ")
            ))),
        }
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        socket::listen(&self.api, &self.events, inbox).await
    }

    /// Only a thread's first message is asked for.
    async fn read(&self, id: &str) -> Result<Option<Written>> {
        let (channel, ts) = id.split_once(' ').unwrap_or_default();
        let fields = [("channel", channel), ("ts", ts), ("limit", "1")];
        let reply = self.api.call_with_form("conversations.replies", &fields).await?;
        let root = decode::event::<Message>(NETWORK, "message", &reply["messages"][0]);
        Ok(root.map(|root| incoming::written(&root.text, &root.files)))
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
            Outgoing::Text(spans) => self.send_text(to, spans, sending.preview).await?,
            Outgoing::File(file) => self.api.upload(to, file).await?,
        }
        Ok(None)
    }

    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        if let Some(ts) = shown {
            self.api.call("chat.update", &outgoing::update(to, ts, spans)).await?;
        } else {
            let reply =
                self.api.call("chat.postMessage", &outgoing::post_message(to, spans)).await?;
            *shown = Some(self.api.http.decode::<Posted>(&reply)?.ts);
        }
        Ok(())
    }
}
