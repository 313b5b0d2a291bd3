//! Finds where a turn goes, and which of its messages are new there.

use std::borrow::Cow;

use damda_core::{ContentHash, Conversation, Message, Part, Role};
use damda_store::StoreError;

use super::context::TurnContext;
use super::history_match;
use crate::error::{Result, TurnError};
use crate::request::{Continuation, InputItem, InputMessage};

/// A turn's place.
pub(super) struct Place<'a> {
    /// `None` if it is yet to be made.
    pub(super) conversation: Option<Conversation>,
    /// The name for that.
    pub(super) label: Option<&'a str>,
    /// What the turn takes in.
    pub(super) messages: Cow<'a, [InputMessage]>,
    /// How many of those the conversation has already.
    pub(super) stored: usize,
    pub(super) follows_seq: Option<u64>,
    pub(super) begins_with_partial_reply: bool,
    /// Of all that was sent, if the next turn is to be found by that.
    pub(super) hash: Option<HistoryHash>,
}

impl<'a> TurnContext<'a> {
    /// `named` is the conversation that the request names, if it exists.
    pub(super) async fn find_place(self, named: Option<Conversation>) -> Result<Place<'a>> {
        let (store, sent) = (&self.runner.store, &self.request.messages[..]);
        if sent.last().is_some_and(|last| last.role == Role::Assistant) {
            return Err(TurnError::EndsWithReply);
        }
        let mut place = Place {
            conversation: None,
            label: None,
            messages: sent.into(),
            stored: 0,
            follows_seq: None,
            begins_with_partial_reply: false,
            hash: None,
        };
        match &self.request.continuation {
            Continuation::Named => {
                let new = history_match::find_new(store, named.as_ref(), sent).await?;
                place.conversation = named;
                place.label = self.request.conversation.as_deref();
                place.messages = new.messages.into();
                place.follows_seq = new.follows_seq;
                place.begins_with_partial_reply = new.begins_with_partial_reply;
            }
            Continuation::After(reply) => {
                let conversation = named.ok_or(StoreError::LeaseLost)?;
                if store.claim_end(&conversation.id, reply).await? {
                    place.conversation = Some(conversation);
                } else {
                    let earlier =
                        self.runner.attachments.history_until(&conversation, reply).await?;
                    place.messages = [&earlier, sent].concat().into();
                }
            }
            way @ (Continuation::Matched | Continuation::MatchedAsSent) => {
                let answered =
                    sent.iter().rposition(|it| it.role == Role::Assistant).map_or(0, |at| at + 1);
                let earlier = HistoryHash::default().with_sent(&sent[..answered]).await?;
                if answered > 0 {
                    place.conversation = store.claim_history(self.owner, earlier.0).await?;
                }
                match (&place.conversation, way) {
                    (None, _) => {}
                    (Some(_), Continuation::Matched) => place.messages = sent[answered..].into(),
                    (Some(_), _) => place.stored = answered,
                }
                place.hash = Some(earlier.with_sent(&sent[answered..]).await?);
            }
        }
        Ok(place)
    }
}

/// Stands for a whole history. Files count by their content, so two people who send other photos
/// with the same words differ. Clients trim and rejoin text, so white space does not count.
#[derive(Clone, Copy)]
pub(super) struct HistoryHash(pub(super) ContentHash);

impl Default for HistoryHash {
    fn default() -> Self {
        Self(ContentHash::of(""))
    }
}

impl HistoryHash {
    async fn with_sent(mut self, messages: &[InputMessage]) -> Result<Self> {
        for message in messages {
            let mut files = Vec::new();
            // A client may or may not send a model's pictures back.
            for item in message.items.iter().filter(|_| message.role != Role::Assistant) {
                match item {
                    InputItem::Part(_) => {}
                    InputItem::Url(url) => files.push(ContentHash::of(url)),
                    InputItem::File(file) => files.push(file.content_hash().await?),
                }
            }
            self = self.with(message.role, message.name.as_deref(), message.parts(), &files);
        }
        Ok(self)
    }

    pub(super) fn with_reply(self, reply: &Message) -> Self {
        self.with(reply.role, None, reply.parts.iter(), &[])
    }

    fn with<'a>(
        self,
        role: Role,
        name: Option<&str>,
        parts: impl Iterator<Item = &'a Part>,
        files: &[ContentHash],
    ) -> Self {
        let (mut words, mut ids) = (String::new(), Vec::new());
        for part in parts {
            match part {
                Part::Text { text } => words.extend(text.split_whitespace()),
                Part::ToolCall { id, .. } => ids.push(id),
                Part::ToolResult { call_id, text, .. } => ids.extend([call_id, text]),
                _ => {}
            }
        }
        // An agent framework may put its own name on the model's replies.
        let name = name.filter(|_| role != Role::Assistant);
        Self(ContentHash::of(
            serde_json::json!([self.0, role, name, words, ids, files]).to_string(),
        ))
    }
}
