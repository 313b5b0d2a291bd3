//! Implements `Channel` for Telegram.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, MenuCommand, Outgoing, RemoteFile,
    Sending, Span,
};
use serde_json::json;
use tokio::time::Instant;

use super::api::Api;
use super::payloads::{NETWORK, Reply, SentMessage, UpdateId};
use super::{incoming, outgoing};
use crate::account::Account;
use crate::decode;
use crate::error::Result;

/// This keeps a server that never holds a poll open from being polled without a pause.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);

struct Telegram {
    api: Api,
}

pub(super) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    Ok(Box::new(Telegram { api: Api::new(account)? }))
}

impl Telegram {
    async fn edit(&self, to: &Address, message_id: &str, spans: &[Span]) -> Result<()> {
        let parameters = outgoing::edit_message(to, message_id, spans);
        match self.api.call("editMessageText", &parameters).await {
            Err(error) if !error.is_already_done => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn send_text(&self, to: &Address, spans: &[Span], preview: Option<&str>) -> Result<()> {
        if let Some(message_id) = preview {
            match self.edit(to, message_id, spans).await {
                // Someone has deleted the preview.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return outcome,
            }
        }
        self.api.call("sendMessage", &outgoing::send_message(to, spans)).await?;
        Ok(())
    }
}

#[async_trait]
impl Channel for Telegram {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            max_text: 4096,
            // One's own Bot API server refuses a larger file itself, unless it runs in local mode.
            max_download_bytes: if self.api.http.is_official("telegram.org") {
                20 << 20
            } else {
                u64::MAX
            },
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(3),
            sends_a_sec: 30,
            typing_lasts: Some(Duration::from_secs(5)),
            drops_repeats: false,
            has_previews: true,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let bot = self.api.bot().await?;
        if self.api.has_webhook().await? {
            return Err(ChannelFault::Rejected.because(
                "the bot has a webhook, which gets its messages; stop the program that set it, \
                 and `damda serve` will remove it",
            ));
        }
        Ok(format!("signed in as @{}", bot.username))
    }

    async fn publish_commands(&self, menu: &[MenuCommand]) -> Result<()> {
        for parameters in outgoing::command_lists(menu) {
            self.api.call("setMyCommands", &parameters).await?;
        }
        Ok(())
    }

    /// An offset confirms the updates before it, and is then dropped, because ids may start again
    /// below it. No cursor is stored, since Telegram knows which updates are still unconfirmed.
    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        let bot = self.api.bot().await?;
        let mut offset = None;
        loop {
            let polled_at = Instant::now();
            let updates = match self.api.updates(offset.take()).await {
                Err(error) if error.message.contains("webhook is active") => {
                    tracing::warn!("a Telegram bot had a webhook, which is removed");
                    self.api.call("deleteWebhook", &json!({})).await?;
                    return Ok(());
                }
                outcome => outcome?,
            };
            if updates.is_empty() {
                tokio::time::sleep_until(polled_at + MIN_POLL_INTERVAL).await;
                continue;
            }
            let messages = updates.iter().filter_map(|update| incoming::message(update, &bot));
            inbox.take(messages.collect(), None).await?;
            let ids = decode::events::<UpdateId>(NETWORK, "update", &updates);
            // Without an id nothing can be confirmed, and the next poll would bring the same batch.
            let Some(last_id) = ids.iter().map(|id| id.update_id).max() else {
                return Err(self.api.http.invalid_reply(&"no update has an `update_id`"));
            };
            offset = last_id.checked_add(1);
        }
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
            Outgoing::File(file) => {
                let (method, form) = outgoing::send_file(to, file);
                self.api.call_with_form(method, form).await?;
            }
        }
        Ok(None)
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        self.api.call("sendChatAction", &outgoing::typing(to)).await?;
        Ok(())
    }

    /// A direct chat shows a draft, which disappears by itself. Groups have no drafts, so there a
    /// message is sent and then edited.
    async fn preview(
        &self,
        to: &Address,
        spans: &[Span],
        shown: &mut Option<String>,
    ) -> Result<()> {
        if !to.is_group {
            self.api.call("sendMessageDraft", &outgoing::draft(to, spans)).await?;
        } else if let Some(message_id) = shown {
            self.edit(to, message_id, spans).await?;
        } else {
            let reply = self.api.call("sendMessage", &outgoing::send_message(to, spans)).await?;
            let sent: Reply<SentMessage> = self.api.http.decode(&reply)?;
            *shown = Some(sent.result.message_id.to_string());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{FIRST_REPLY, RecordingInbox, group_thread, received, serve, span};

    #[tokio::test]
    async fn a_bad_update_does_not_stop_its_batch_or_the_next_poll() {
        let message = json!({
            "message_id": 7,
            "chat": {"id": 5, "type": "private"},
            "from": {"id": 5, "is_bot": false, "first_name": "First"},
            "text": "Hello",
        });
        let updates = json!([
            {"update_id": 1, "message": {"chat": "junk"}},
            7,
            {"update_id": 2, "message": message},
        ]);
        let (account, mut requests) = serve(vec![
            (200, json!({"ok": true, "result": {"id": 999, "username": "DamdaBot"}})),
            (200, json!({"ok": true, "result": updates})),
            (401, json!({"ok": false, "description": "Unauthorized"})),
        ])
        .await;
        let inbox = RecordingInbox::default();
        let error = adapter(account).unwrap().listen(&inbox).await.unwrap_err();
        assert_eq!(error.kind, ChannelFault::Unauthorized);
        assert_eq!(inbox.texts(), ["Hello"]);
        assert!(received(&mut requests)[2].ends_with(r#""offset":3}"#));
    }

    #[tokio::test]
    async fn a_reply_that_lacks_a_field_is_an_error_that_names_it() {
        let (account, _) = serve(vec![(200, json!({"ok": true, "result": {"id": 999}}))]).await;
        let error = adapter(account).unwrap().check().await.unwrap_err();
        let expected =
            "the answer is not Telegram's (`result.username` is missing); check base_url";
        assert_eq!(error.message, expected);
    }

    #[tokio::test]
    async fn an_edit_that_took_effect_is_not_sent_again() {
        let unchanged = json!({"ok": false, "description": "Bad Request: message is not modified"});
        for reply in [(200, json!({"ok": true})), (400, unchanged)] {
            let (account, mut requests) = serve(vec![reply]).await;
            let text = Outgoing::Text(vec![span("Hello", &[])]);
            let sending = Sending { preview: Some("8"), ..FIRST_REPLY };
            adapter(account).unwrap().send(&group_thread(), &text, sending).await.unwrap();
            assert_eq!(received(&mut requests).len(), 1);
        }
    }
}
