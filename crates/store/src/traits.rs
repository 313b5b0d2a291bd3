//! What a storage backend does.

use std::io::Read;
use std::path::PathBuf;

use async_trait::async_trait;
use damda_core::{ContentHash, Conversation, ConversationId, Message, MessageId, OwnerId, Status};
use jiff::Timestamp;

use crate::{
    Budgets, Database, Erasing, Fleet, History, Keys, Ledger, Mailboxes, People, Result,
    SearchIndex, Turns, VectorIndex,
};

/// A whole database.
pub trait Store:
    Conversations
    + Turns
    + History
    + SearchIndex
    + VectorIndex
    + Ledger
    + Keys
    + Mailboxes
    + People
    + Fleet
    + Erasing
    + Budgets
{
}

impl Store for Database {}

/// How a caller is known, before it is mapped to an owner.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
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

/// Which of a conversation's messages to read.
#[derive(Debug, Clone, Default)]
pub struct Page {
    /// Where the page before ended, in the direction of reading.
    pub after_seq: Option<u64>,
    /// The most messages.
    pub limit: u32,
    /// Whether to read backwards.
    pub newest_first: bool,
    /// Only those with one of these; empty for all.
    pub statuses: Vec<Status>,
}

impl Page {
    /// Messages of any status, oldest first.
    pub fn after(seq: u64, limit: u32) -> Self {
        Self { after_seq: Some(seq), limit, ..Self::default() }
    }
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

    /// Stores a new conversation, unless its name is taken.
    async fn create_conversation(&self, conversation: &Conversation) -> Result<()>;

    /// Stores a conversation's name and title, unless the name is another's.
    async fn rename_conversation(&self, conversation: &Conversation) -> Result<()>;

    /// Chooses the model for a conversation.
    async fn set_model(&self, conversation: &ConversationId, model: &str) -> Result<()>;

    /// Keeps a conversation out of the recall of those with another audience, or with none.
    async fn set_audience(
        &self,
        conversation: &ConversationId,
        audience: Option<&str>,
    ) -> Result<()>;

    /// The owner's conversations, the most recently used first. `after` is the time and the id of
    /// the last one on the page before.
    async fn list_conversations(
        &self,
        owner: &OwnerId,
        after: Option<(Timestamp, ConversationId)>,
        limit: u32,
    ) -> Result<Vec<Listed>>;

    /// A page of a conversation's messages.
    async fn messages(&self, conversation: &ConversationId, page: Page) -> Result<Vec<Message>>;

    /// One of a conversation's messages.
    async fn message(
        &self,
        conversation: &ConversationId,
        id: &MessageId,
    ) -> Result<Option<Message>>;
}

/// Originals, by owner and content.
#[async_trait]
pub trait MediaFiles: Send + Sync {
    /// Stores a file durably. Storing the same content again changes nothing.
    async fn put(&self, owner: &OwnerId, content: Box<dyn Read + Send>) -> Result<ContentHash>;

    /// Deletes a file, if it is there.
    async fn remove(&self, owner: &OwnerId, hash: ContentHash) -> Result<()>;

    /// The owner's stored files. On the way, it clears what a write that was cut off has left.
    async fn list(&self, owner: &OwnerId) -> Result<Vec<ContentHash>>;

    /// A local path at which the file can be read; nothing is there if it is not stored.
    async fn local_path(&self, owner: &OwnerId, hash: ContentHash) -> Result<PathBuf>;

    /// Drops any copy of a file that this machine keeps beside the stored one.
    async fn drop_copy(&self, _owner: &OwnerId, _hash: ContentHash) -> Result<()> {
        Ok(())
    }

    /// Drops the copies that have not been used lately.
    async fn drop_old_copies(&self) {}

    /// Checks cheaply that files can be reached, and says where they are.
    async fn check(&self) -> Result<String>;
}
