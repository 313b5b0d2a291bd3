//! What a storage backend does for durable turns.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, ConversationId, Message, MessageId, TurnId};

use crate::Result;

/// What a turn adds to its conversation before it is answered.
#[derive(Debug, Clone, Default)]
pub struct NewTurn {
    /// The question, after any messages that come with it.
    pub messages: Vec<Message>,
    /// The stored message that they follow; those after it become superseded. `None` appends.
    pub follows_seq: Option<u64>,
    /// Whether questions after that one which had failed become superseded too.
    pub supersedes_failed: bool,
    /// Set if the caller may send the turn again.
    pub retry_key: Option<RetryKey>,
}

impl From<Message> for NewTurn {
    fn from(question: Message) -> Self {
        Self { messages: vec![question], ..Self::default() }
    }
}

/// An idempotency key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RetryKey {
    /// The caller's name for the turn, unique in its conversation.
    pub key: String,
    /// The hash of the request.
    pub fingerprint: ContentHash,
}

/// What became of the turn that has some idempotency key.
#[derive(Debug, Clone)]
pub struct Earlier {
    /// The turn.
    pub turn: TurnId,
    /// The hash of its request.
    pub fingerprint: ContentHash,
    /// Whether a process is still working on it.
    pub is_alive: bool,
    /// Its reply and its report, once it is finished.
    pub outcome: Option<(Message, serde_json::Value)>,
}

/// The right to work on a turn, until it lapses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    /// The turn.
    pub turn: TurnId,
    /// Which attempt this is; 0 while the turn waits. A stale attempt can change nothing.
    pub attempt: u32,
}

/// The outcome of asking to start a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    /// The turn is running, and its question is now the conversation's newest message.
    Started(Lease),
    /// An earlier turn of the conversation is still alive. The waiting turn's lease was renewed.
    Waiting,
}

/// Durable turns. Those of one conversation run in the order accepted, across processes.
#[async_trait]
pub trait Turns: Send + Sync {
    /// Puts a turn on disk, at the end of its conversation's queue, and starts it if none is ahead.
    /// It takes over the idempotency key of a turn that failed or lapsed.
    async fn accept_turn(
        &self,
        conversation: &ConversationId,
        turn: NewTurn,
        ttl: Duration,
    ) -> Result<Lease>;

    /// Starts the turn unless one is ahead of it. Turns ahead whose leases lapsed are failed.
    async fn claim_turn(&self, lease: &Lease, ttl: Duration) -> Result<Claim>;

    /// Extends a lease.
    async fn renew_turn(&self, lease: &Lease, ttl: Duration) -> Result<()>;

    /// Stores the reply with its usage and report, and ends the turn.
    async fn finish_turn(
        &self,
        lease: &Lease,
        reply: &Message,
        report: serde_json::Value,
    ) -> Result<()>;

    /// Ends the turn without a reply. Its question stays readable but leaves the prompts.
    async fn fail_turn(&self, turn: &TurnId, reason: &str) -> Result<()>;

    /// Fails every turn whose lease lapsed more than `grace` ago.
    async fn fail_lapsed_turns(&self, grace: Duration) -> Result<()>;

    /// The turn that has this idempotency key.
    async fn earlier_turn(
        &self,
        conversation: &ConversationId,
        key: &str,
    ) -> Result<Option<Earlier>>;

    /// The report of the turn with this question or reply; with `None`, of the last finished one.
    async fn report(
        &self,
        conversation: &ConversationId,
        message: Option<&MessageId>,
    ) -> Result<Option<serde_json::Value>>;

    /// The `tokens` in the reports of the last `limit` finished turns, newest first, but for those
    /// that an edit has superseded.
    async fn turn_tokens(
        &self,
        conversation: &ConversationId,
        limit: u32,
    ) -> Result<Vec<serde_json::Value>>;
}
