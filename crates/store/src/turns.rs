//! What a storage backend does for durable turns.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, ConversationId, Message, MessageId, TurnId};

use crate::Result;

/// What a turn adds to its conversation before it is answered.
#[derive(Debug, Clone, Default)]
pub struct NewTurn {
    /// The question, after any messages that come with it.
    pub messages: Vec<Message>,
    /// The stored message that they follow; `None` appends. The messages that went on from it become
    /// superseded once the reply is stored.
    pub follows_seq: Option<u64>,
    /// Whether all that is after that message does, whatever it went on from.
    pub is_edit: bool,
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
    /// Set if the turn has started, and does not go on from the conversation's newest message.
    pub rewind: Option<Rewind>,
}

/// The stored messages that a turn passes over.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rewind {
    /// Their sequence numbers, which end where the turn's own begin.
    pub skipped: Range<u64>,
    /// Those of them that the turn is to replace.
    pub replaced: Vec<u64>,
}

/// Why a turn has no whole reply, and what it leaves.
#[derive(Debug, Clone, Default)]
pub struct Interruption {
    /// The cause.
    pub reason: String,
    /// Whether the question itself was refused, so that it would fail later prompts too.
    pub is_refused: bool,
    /// Whether the person stopped it, and so took a partial reply for the answer.
    pub is_stopped: bool,
    /// As much of the reply as was shown.
    pub partial_reply: Option<Message>,
}

impl From<&str> for Interruption {
    fn from(reason: &str) -> Self {
        Self { reason: reason.to_owned(), ..Self::default() }
    }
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

    /// Stores the reply with its usage and report, supersedes what it replaces, and ends the turn.
    async fn finish_turn(
        &self,
        lease: &Lease,
        reply: &Message,
        report: serde_json::Value,
    ) -> Result<()>;

    /// Ends the turn without a whole reply. Its messages stay in the prompts, marked as interrupted,
    /// unless they were refused or would replace others.
    async fn fail_turn(&self, turn: &TurnId, interruption: Interruption) -> Result<()>;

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
