//! Replies: how they are stored, and sent at the network's pace.

use std::time::Duration;

use damda_core::channel::{Address, ChannelError, ChannelFault, Outgoing, Sending, Span};
use damda_core::{ContentHash, Kind, MediaRef, MessageId, OwnerId};
use damda_media::FittedPart;
use damda_store::{StoreError, Unsent};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::lane::Working;
use super::{Desk, markdown, pause, split};
use crate::{Answer, Phrase};

const TRIED_FOR: SignedDuration = SignedDuration::from_hours(24);

/// One message to send. The outbox stores it in this form.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    Text(Vec<Span>),
    File(OwnerId, MediaRef),
}

#[derive(Serialize, Deserialize)]
struct Letter {
    key: String,
    to: Address,
    reply: Reply,
    preview: Option<String>,
}

impl Desk {
    pub(super) fn gap(&self, to: &Address) -> Duration {
        if to.is_group { self.manner.group_gap } else { self.manner.direct_gap }
    }

    fn texts(&self, spans: Vec<Span>) -> Vec<Reply> {
        split::parts(spans, self.manner.max_text).into_iter().map(Reply::Text).collect()
    }

    /// The bot's own words, which are not Markdown.
    pub(super) fn plain(&self, text: &str) -> Vec<Reply> {
        self.texts(markdown::unstyled(text))
    }

    /// `notes` are the bot's own, and follow the model's words.
    pub(super) fn replies(&self, answer: &Answer, notes: &str) -> Vec<Reply> {
        let (text, owner) = (answer.reply.text(), &answer.conversation.owner);
        let mut spans = markdown::spans(&text);
        if !notes.is_empty() {
            spans.extend(markdown::unstyled(&format!(
                "{}{notes}",
                if text.is_empty() { "" } else { "\n\n" }
            )));
        }
        let mut replies = self.texts(spans);
        replies.extend(answer.reply.media().map(|media| Reply::File(owner.clone(), media.clone())));
        replies
    }

    pub(super) fn addressed(
        &self,
        to: &Address,
        replies: Vec<Reply>,
        mut preview: Option<String>,
    ) -> Vec<Value> {
        let letters = replies.into_iter().map(|reply| {
            let preview = preview.take_if(|_| matches!(reply, Reply::Text(_)));
            let key =
                format!("{:.24}", ContentHash::of(MessageId::generate().as_str()).to_string());
            serde_json::json!(Letter { key, to: to.clone(), reply, preview })
        });
        letters.collect()
    }

    /// Gives `false` if the reply is left for the next start.
    pub(super) async fn deliver(
        &self,
        working: &mut Working,
        unsent: Unsent,
    ) -> Result<bool, StoreError> {
        let (letter, mut failures): (Letter, _) = (serde_json::from_value(unsent.reply)?, 0);
        let failure = loop {
            let Err(error) = self.send_letter(working, &letter).await else { break None };
            let may_pass = match error.kind {
                ChannelFault::Unavailable(_) | ChannelFault::Unauthorized => true,
                ChannelFault::Unsure => self.manner.drops_repeats,
                ChannelFault::MarkupRefused | ChannelFault::Rejected => false,
            };
            if !may_pass || Timestamp::now().duration_since(unsent.created_at) > TRIED_FOR {
                tracing::error!(channel = self.name, %error, "a reply was given up");
                break Some(error.message);
            }
            let waiting = tokio::time::sleep(pause(&error, failures));
            if self.office.closing.run_until_cancelled(waiting).await.is_none() {
                return Ok(false);
            }
            failures += 1;
        };
        self.office.engine.store.settle_reply(unsent.position, failure).await.map(|()| true)
    }

    async fn send_letter(
        &self,
        working: &mut Working,
        letter: &Letter,
    ) -> Result<(), ChannelError> {
        let spans = match &letter.reply {
            Reply::Text(spans) => spans.clone(),
            Reply::File(owner, media) => {
                if let Some(file) = self.fitted(owner, media).await {
                    match self.send(working, letter, file).await {
                        Err(error) if error.kind == ChannelFault::Rejected => {}
                        outcome => return outcome,
                    }
                }
                markdown::unstyled(&match (self.office.link)(owner, media) {
                    Some(link) => self.say(Phrase::FileByLink { name: &media.name, link: &link }),
                    None => self.say(Phrase::FileNotSent { name: &media.name }),
                })
            }
        };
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
    ) -> Result<(), ChannelError> {
        tokio::time::sleep_until(working.quiet_until).await;
        self.pace.until_ready().await;
        let sending = Sending { key: &letter.key, preview: letter.preview.as_deref() };
        let outcome = self.channel.send(&letter.to, &content, sending).await;
        working.quiet_until = Instant::now() + self.gap(&letter.to);
        outcome
    }

    /// `None` if no form of the file meets the network's limits.
    async fn fitted(&self, owner: &OwnerId, media: &MediaRef) -> Option<Outgoing> {
        let engine = &self.office.engine;
        let original = engine.original(owner, media).await.ok()?;
        let (mut accepts, most) =
            (self.rules.accepts.clone(), self.channel.max_upload_bytes().await);
        for kind in [Kind::Image, Kind::Audio, Kind::Video, Kind::Document] {
            if let Some((limits, most)) = accepts.limits_mut(kind).as_mut().zip(most) {
                limits.max_bytes = Some(limits.byte_limit().min(most));
            }
        }
        let fitted = Box::pin(engine.media.fit(&original, &accepts)).await.ok()?;
        let FittedPart::File { kind, format, source, .. } = fitted.parts.first()? else {
            return None;
        };
        let stem = media.name.rsplit_once('.').map_or(&*media.name, |(stem, _)| stem);
        let (name, mime) = (format!("{stem}.{}", format.extension()), format.mime().into());
        Some(Outgoing::File { kind: *kind, name, mime, data: source.bytes().ok()? })
    }
}
