//! What a storage backend does.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, Conversation, ConversationId, Message, OwnerId, TurnId};

use crate::{History, Ledger, Result, SearchIndex};

/// A whole database.
pub trait Store: Conversations + Turns + History + SearchIndex + Ledger {}

impl<T: Conversations + Turns + History + SearchIndex + Ledger> Store for T {}

/// How a caller is known, before it is mapped to an owner.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OwnerName {
    /// The API key's name; `None` for the administrator.
    pub key: Option<String>,
    /// An end user of that key; `None` for the key's own memory.
    pub user: Option<String>,
}

/// A conversation in a list.
#[derive(Debug, Clone)]
pub struct Listed {
    /// The conversation.
    pub conversation: Conversation,
    /// How many messages it has.
    pub messages: u64,
}

/// Owners, conversations and messages.
#[async_trait]
pub trait Conversations: Send + Sync {
    /// The owner of that name, if it has ever stored anything.
    async fn find_owner(&self, name: &OwnerName) -> Result<Option<OwnerId>>;

    /// The owner of that name, created if need be.
    async fn ensure_owner(&self, name: &OwnerName) -> Result<OwnerId>;

    /// The owner's conversation with that name or id.
    async fn find_conversation(&self, owner: &OwnerId, label: &str)
    -> Result<Option<Conversation>>;

    /// The owner's conversation with that name or id, created if need be. `None` always creates.
    async fn ensure_conversation(
        &self,
        owner: &OwnerId,
        label: Option<&str>,
    ) -> Result<Conversation>;

    /// Chooses the model for a conversation.
    async fn set_model(&self, conversation: &ConversationId, model: &str) -> Result<()>;

    /// The owner's conversations, the most recently used first.
    async fn list_conversations(&self, owner: &OwnerId) -> Result<Vec<Listed>>;

    /// Up to `limit` messages of any status that follow `after_seq`, oldest first.
    async fn messages(
        &self,
        conversation: &ConversationId,
        after_seq: u64,
        limit: u32,
    ) -> Result<Vec<Message>>;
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
    /// Puts a question on disk, at the end of its conversation's queue.
    async fn accept_turn(
        &self,
        conversation: &ConversationId,
        question: &Message,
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

    /// The report of the conversation's last finished turn.
    async fn last_report(&self, conversation: &ConversationId)
    -> Result<Option<serde_json::Value>>;
}

/// Originals, by owner and content.
#[async_trait]
pub trait MediaFiles: Send + Sync {
    /// Stores a file durably. Storing the same content again changes nothing.
    async fn put(&self, owner: &OwnerId, content: Box<dyn Read + Send>) -> Result<ContentHash>;

    /// Deletes a file, if it is there.
    async fn remove(&self, owner: &OwnerId, hash: ContentHash) -> Result<()>;

    /// A local path at which the file can be read.
    async fn local_path(&self, owner: &OwnerId, hash: ContentHash) -> Result<PathBuf>;
}
