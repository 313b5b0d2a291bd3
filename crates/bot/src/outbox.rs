//! Stores replies, and sends them at the network's pace.

use std::time::Duration;

use damda_core::channel::{
    Address, ChannelError, ChannelFault, Outgoing, Sending, Upload, Written, plain_text,
};
use damda_core::{ContentHash, ConversationId, Kind, MessageId};
use damda_engine::Phrase;
use damda_store::{StoreError, Unsent};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::chat_state::ChatState;
use crate::markdown;
use crate::replies::{Reply, within_count};
use crate::retry::pause;
use crate::runner::ChannelRunner;

const TRIED_FOR: SignedDuration = SignedDuration::from_hours(24);
const RECORD_AGAIN: Duration = Duration::from_millis(250);
/// A reply takes time to get there, and clocks differ.
const WINDOW_MARGIN: SignedDuration = SignedDuration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct OutboxEntry {
    key: String,
    to: Address,
    reply: Reply,
    preview: Option<String>,
    #[serde(default)]
    number: usize,
    conversation: Option<ConversationId>,
}

impl OutboxEntry {
    fn is_late(&self) -> bool {
        self.to.reply_by.is_some_and(|end| end.duration_since(Timestamp::now()) < WINDOW_MARGIN)
    }
}

impl ChannelRunner {
    pub(crate) fn gap(&self, to: &Address) -> Duration {
        if to.is_group { self.capabilities.group_gap } else { self.capabilities.direct_gap }
    }

    pub(crate) fn addressed(
        &self,
        state: &mut ChatState,
        to: &Address,
        replies: Vec<Reply>,
    ) -> Vec<Value> {
        let replies = within_count(replies, self.capabilities.max_replies.unwrap_or(usize::MAX));
        let mut preview = state.preview.take();
        let entries = replies.into_iter().zip(1..).map(|(reply, number)| {
            let preview = preview.take_if(|_| matches!(reply, Reply::Text(_)));
            let key =
                format!("{:.24}", ContentHash::of(MessageId::generate().as_str()).to_string());
            let conversation = state.conversation.clone();
            serde_json::json!(OutboxEntry {
                key,
                to: to.clone(),
                reply,
                preview,
                number,
                conversation
            })
        });
        entries.collect()
    }

    /// Gives `false` if the reply is left for the next start, or the next holder.
    pub(crate) async fn deliver(
        &self,
        state: &mut ChatState,
        unsent: Unsent,
    ) -> Result<bool, StoreError> {
        let Ok(entry) = serde_json::from_value::<OutboxEntry>(unsent.reply) else {
            let error = "the stored reply could not be read";
            tracing::error!(channel = self.name, error, "a reply was given up");
            self.context.store.settle_reply(unsent.position, Some(error.into())).await?;
            return Ok(true);
        };
        let mut failures = 0;
        let outcome = loop {
            let error = match self.send_entry(state, &entry).await {
                Ok(id) => break Ok(id),
                Err(error) => error,
            };
            if !self.lease.is_held() && error.kind != ChannelFault::Unsure {
                return Ok(false);
            }
            let may_pass = match error.kind {
                ChannelFault::Unavailable(_) | ChannelFault::Unauthorized => true,
                ChannelFault::Unsure => self.capabilities.drops_repeats && !entry.is_late(),
                ChannelFault::MarkupRefused | ChannelFault::Rejected => false,
            };
            if !may_pass || Timestamp::now().duration_since(unsent.created_at) > TRIED_FOR {
                let late = if entry.is_late() { "the window for replies has closed: " } else { "" };
                let error = format!("{late}{error}");
                tracing::error!(channel = self.name, error, "a reply was given up");
                break Err(error);
            }
            let waiting = tokio::time::sleep(pause(&error, failures));
            if self.context.closing.run_until_cancelled(waiting).await.is_none() {
                return Ok(false);
            }
            failures += 1;
        };
        // Giving up on the record would have the reply sent again.
        while let Err(error) =
            self.context.store.settle_reply(unsent.position, outcome.clone().err()).await
        {
            self.context
                .aborting
                .run_until_cancelled(tokio::time::sleep(RECORD_AGAIN))
                .await
                .ok_or(error)?;
        }
        if let Ok(Some(id)) = outcome {
            let text = match &entry.reply {
                Reply::File(_, media) => format!("[the file {}]", media.name),
                other => self.in_words(other),
            };
            let sent = vec![(id, Written { text, files: Vec::new() })];
            self.keep_quotable(&state.chat, entry.conversation.as_ref(), sent).await?;
        }
        Ok(true)
    }

    /// A file becomes a link to it, or a notice.
    fn in_words(&self, reply: &Reply) -> String {
        match reply {
            Reply::Text(spans) => plain_text(spans),
            Reply::File(owner, media) => match (self.context.link)(owner, media) {
                Some(link) => self.say(Phrase::FileByLink { name: &media.name, link: &link }),
                None => self.say(Phrase::FileNotSent { name: &media.name }),
            },
            Reply::Rest(rest) => {
                let before =
                    |reply: &Reply| if matches!(reply, Reply::File(..)) { "\n\n" } else { "" };
                rest.iter().map(|reply| before(reply).to_owned() + &self.in_words(reply)).collect()
            }
        }
    }

    async fn send_entry(
        &self,
        state: &mut ChatState,
        entry: &OutboxEntry,
    ) -> Result<Option<String>, ChannelError> {
        let (file, spans) = match &entry.reply {
            Reply::Text(spans) => (None, spans.clone()),
            Reply::File(owner, media) => {
                let mut file = self.fitted(owner, media).await;
                if let Some(file) = file.as_mut().filter(|_| self.capabilities.fetches_files) {
                    file.urls = self.publish(&entry.key, owner, media).await?;
                }
                (file, markdown::unstyled(&self.in_words(&entry.reply)))
            }
            Reply::Rest(_) => {
                let file = Upload {
                    kind: Kind::Document,
                    name: "continued.txt".into(),
                    mime: "text/plain".into(),
                    data: self.in_words(&entry.reply).into(),
                    duration: None,
                    cover: None,
                    urls: None,
                };
                (Some(file), markdown::unstyled(&self.say(Phrase::RestNotSent {})))
            }
        };
        if let Some(file) = file {
            match self.send(state, entry, Outgoing::File(file)).await {
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return outcome,
            }
        }
        match self.send(state, entry, Outgoing::Text(spans.clone())).await {
            Err(error) if error.kind == ChannelFault::MarkupRefused => {
                self.send(state, entry, Outgoing::Text(markdown::without_styles(&spans))).await
            }
            outcome => outcome,
        }
    }

    async fn send(
        &self,
        state: &mut ChatState,
        entry: &OutboxEntry,
        content: Outgoing,
    ) -> Result<Option<String>, ChannelError> {
        tokio::time::sleep_until(state.quiet_until).await;
        self.send_rate.until_ready().await;
        if !self.lease.is_held() {
            return Err(
                ChannelFault::Unavailable(None).because("another server may hold the channel")
            );
        }
        let sending = Sending {
            key: &entry.key,
            preview: entry.preview.as_deref(),
            number: entry.number,
            is_late: entry.is_late(),
        };
        let outcome = self.channel.send(&entry.to, &content, sending).await;
        state.quiet_until = Instant::now() + self.gap(&entry.to);
        outcome
    }
}
