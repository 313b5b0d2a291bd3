//! What a storage backend does for channels' inboxes and outboxes.

use async_trait::async_trait;
use damda_core::ConversationId;
use damda_core::channel::{Incoming, Written};
use jiff::Timestamp;
use serde_json::Value;

use crate::Result;

/// One chat, or one thread of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Lane {
    /// The channel's name in the configuration.
    pub channel: String,
    /// Unique in that channel.
    pub name: String,
}

/// A message that is still to be dealt with.
#[derive(Debug, Clone)]
pub struct Arrived {
    /// Its place in the inbox.
    pub position: i64,
    /// The message.
    pub message: Incoming,
    /// How often work on it has begun.
    pub attempts: u32,
    /// When it was stored.
    pub received_at: Timestamp,
}

/// One attempt at one message.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    pub(crate) position: i64,
    pub(crate) attempt: u32,
}

impl Arrived {
    /// The next attempt at it.
    pub fn ticket(&self) -> Ticket {
        Ticket { position: self.position, attempt: self.attempts + 1 }
    }
}

/// A reply that is still to be sent.
#[derive(Debug, Clone)]
pub struct Unsent {
    /// Its place in the outbox.
    pub position: i64,
    /// The reply, in the engine's form.
    pub reply: Value,
    /// When it was stored.
    pub created_at: Timestamp,
}

/// Durable queues in and out of each lane.
#[async_trait]
pub trait Mailboxes: Send + Sync {
    /// Stores messages, but for those whose ids are known, with the channel's new place if it has one.
    async fn receive(
        &self,
        channel: &str,
        messages: Vec<(Lane, Incoming)>,
        place: Option<String>,
    ) -> Result<()>;

    /// How far a channel has read.
    async fn place(&self, channel: &str) -> Result<Option<String>>;

    /// A channel's lanes that have something waiting, either way.
    async fn busy_lanes(&self, channel: &str) -> Result<Vec<Lane>>;

    /// A lane's first waiting reply, and its first `limit` waiting messages.
    async fn waiting(&self, lane: &Lane, limit: u32) -> Result<(Option<Unsent>, Vec<Arrived>)>;

    /// Counts an attempt at these messages. Gives `false` if another has begun since they were read.
    async fn begin_messages(&self, tickets: Vec<Ticket>) -> Result<bool>;

    /// Ends these messages and queues their replies, together. Gives `false`, and changes nothing, if
    /// a later attempt has begun.
    async fn settle_messages(
        &self,
        lane: &Lane,
        tickets: Vec<Ticket>,
        replies: Vec<Value>,
    ) -> Result<bool>;

    /// Ends a reply that was sent, or that `failure` made it give up.
    async fn settle_reply(&self, position: i64, failure: Option<String>) -> Result<()>;

    /// Records, once for each `event`, that a reply which was sent did not arrive.
    async fn record_undelivered(&self, lane: &Lane, event: &str, cause: &str) -> Result<()>;

    /// Keeps messages under their network's ids, for no longer than their conversation.
    async fn keep_quotable(
        &self,
        lane: &Lane,
        conversation: &ConversationId,
        messages: Vec<(String, Written)>,
    ) -> Result<()>;

    /// A message of this lane that was kept.
    async fn quotable(&self, lane: &Lane, id: &str) -> Result<Option<Written>>;

    /// The lane and the cause of each of a channel's replies that was given up, newest first.
    async fn failed_replies(&self, channel: &str) -> Result<Vec<(String, String)>>;

    /// Forgets what was ended and is older than this.
    async fn prune_mailboxes(&self, before: Timestamp) -> Result<()>;
}
