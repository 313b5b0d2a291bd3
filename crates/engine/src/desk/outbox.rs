//! Stores replies, and sends them at the network's pace.

use std::time::Duration;

use damda_core::channel::{
    Address, ChannelError, ChannelFault, Outgoing, Sending, Upload, Written, plain_text,
};
use damda_core::{ContentHash, ConversationId, Kind, MessageId};
use damda_store::{StoreError, Unsent};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::lane::Working;
use super::replies::{Reply, within_count};
use super::{Desk, markdown, pause};
use crate::Phrase;

const TRIED_FOR: SignedDuration = SignedDuration::from_hours(24);
const RECORD_AGAIN: Duration = Duration::from_millis(250);
/// A reply takes time to get there, and clocks differ.
const WINDOW_MARGIN: SignedDuration = SignedDuration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Letter {
    key: String,
    to: Address,
    reply: Reply,
    preview: Option<String>,
    #[serde(default)]
    number: usize,
    conversation: Option<ConversationId>,
}

impl Letter {
    fn is_late(&self) -> bool {
        self.to.reply_by.is_some_and(|end| end.duration_since(Timestamp::now()) < WINDOW_MARGIN)
    }
}

impl Desk {
    pub(super) fn gap(&self, to: &Address) -> Duration {
        if to.is_group { self.manner.group_gap } else { self.manner.direct_gap }
    }

    pub(super) fn addressed(
        &self,
        working: &mut Working,
        to: &Address,
        replies: Vec<Reply>,
    ) -> Vec<Value> {
        let replies = within_count(replies, self.manner.max_replies.unwrap_or(usize::MAX));
        let mut preview = working.preview.take();
        let letters = replies.into_iter().zip(1..).map(|(reply, number)| {
            let preview = preview.take_if(|_| matches!(reply, Reply::Text(_)));
            let key =
                format!("{:.24}", ContentHash::of(MessageId::generate().as_str()).to_string());
            let conversation = working.conversation.clone();
            serde_json::json!(Letter { key, to: to.clone(), reply, preview, number, conversation })
        });
        letters.collect()
    }

    /// Gives `false` if the reply is left for the next start, or the next holder.
    pub(super) async fn deliver(
        &self,
        working: &mut Working,
        unsent: Unsent,
    ) -> Result<bool, StoreError> {
        let Ok(letter) = serde_json::from_value::<Letter>(unsent.reply) else {
            let error = "the stored reply could not be read";
            tracing::error!(channel = self.name, error, "a reply was given up");
            self.office.engine.store.settle_reply(unsent.position, Some(error.into())).await?;
            return Ok(true);
        };
        let mut failures = 0;
        let outcome = loop {
            let error = match self.send_letter(working, &letter).await {
                Ok(id) => break Ok(id),
                Err(error) => error,
            };
            if !self.tenure.holds() && error.kind != ChannelFault::Unsure {
                return Ok(false);
            }
            let may_pass = match error.kind {
                ChannelFault::Unavailable(_) | ChannelFault::Unauthorized => true,
                ChannelFault::Unsure => self.manner.drops_repeats && !letter.is_late(),
                ChannelFault::MarkupRefused | ChannelFault::Rejected => false,
            };
            if !may_pass || Timestamp::now().duration_since(unsent.created_at) > TRIED_FOR {
                let late =
                    if letter.is_late() { "the window for replies has closed: " } else { "" };
                let error = format!("{late}{error}");
                tracing::error!(channel = self.name, error, "a reply was given up");
                break Err(error);
            }
            let waiting = tokio::time::sleep(pause(&error, failures));
            if self.office.closing.run_until_cancelled(waiting).await.is_none() {
                return Ok(false);
            }
            failures += 1;
        };
        // Giving up on the record would have the reply sent again.
        while let Err(error) =
            self.office.engine.store.settle_reply(unsent.position, outcome.clone().err()).await
        {
            self.office
                .aborting
                .run_until_cancelled(tokio::time::sleep(RECORD_AGAIN))
                .await
                .ok_or(error)?;
        }
        if let Ok(Some(id)) = outcome {
            let text = match &letter.reply {
                Reply::File(_, media) => format!("[the file {}]", media.name),
                other => self.in_words(other),
            };
            let sent = vec![(id, Written { text, files: Vec::new() })];
            self.keep_quotable(&working.lane, letter.conversation.as_ref(), sent).await?;
        }
        Ok(true)
    }

    /// A file becomes a link to it, or a notice.
    fn in_words(&self, reply: &Reply) -> String {
        match reply {
            Reply::Text(spans) => plain_text(spans),
            Reply::File(owner, media) => match (self.office.link)(owner, media) {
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

    async fn send_letter(
        &self,
        working: &mut Working,
        letter: &Letter,
    ) -> Result<Option<String>, ChannelError> {
        let (file, spans) = match &letter.reply {
            Reply::Text(spans) => (None, spans.clone()),
            Reply::File(owner, media) => {
                (self.fitted(owner, media).await, markdown::unstyled(&self.in_words(&letter.reply)))
            }
            Reply::Rest(_) => {
                let file = Upload {
                    kind: Kind::Document,
                    name: "continued.txt".into(),
                    mime: "text/plain".into(),
                    data: self.in_words(&letter.reply).into(),
                    duration: None,
                    cover: None,
                };
                (Some(file), markdown::unstyled(&self.say(Phrase::RestNotSent {})))
            }
        };
        if let Some(file) = file {
            match self.send(working, letter, Outgoing::File(file)).await {
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return outcome,
            }
        }
        match self.send(working, letter, Outgoing::Text(spans.clone())).await {
            Err(error) if error.kind == ChannelFault::MarkupRefused => {
                self.send(working, letter, Outgoing::Text(markdown::without_styles(&spans))).await
            }
            outcome => outcome,
        }
    }

    async fn send(
        &self,
        working: &mut Working,
        letter: &Letter,
        content: Outgoing,
    ) -> Result<Option<String>, ChannelError> {
        tokio::time::sleep_until(working.quiet_until).await;
        self.pace.until_ready().await;
        if !self.tenure.holds() {
            return Err(
                ChannelFault::Unavailable(None).because("another server may hold the channel")
            );
        }
        let sending = Sending {
            key: &letter.key,
            preview: letter.preview.as_deref(),
            number: letter.number,
            is_late: letter.is_late(),
        };
        let outcome = self.channel.send(&letter.to, &content, sending).await;
        working.quiet_until = Instant::now() + self.gap(&letter.to);
        outcome
    }
}
