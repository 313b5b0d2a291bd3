//! What a storage backend does for memory: windows, folds, search entries, import and deletion.

use async_trait::async_trait;
use damda_core::{
    ContentHash, Conversation, ConversationId, MediaRef, Message, MessageId, OwnerId,
};

use crate::{OwnerName, Result};

/// The part of a conversation that prompts are made from.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// Grows whenever a stored message changes; adding one leaves it as it is.
    pub revision: u64,
    /// The summary in force.
    pub summary: Option<Message>,
    /// The newest active messages, oldest first.
    pub messages: Vec<Message>,
    /// How many messages the summary covers.
    pub summarized_messages: u64,
    /// Their estimated tokens.
    pub summarized_tokens: u64,
}

/// A new summary, and what it replaces.
#[derive(Debug, Clone)]
pub struct Fold {
    /// The summary that it was built on.
    pub previous: Option<MessageId>,
    /// The messages that it adds.
    pub covered: Vec<MessageId>,
    /// Their estimated tokens.
    pub covered_tokens: u64,
    /// The new summary.
    pub summary: Message,
}

/// A message from outside.
#[derive(Debug, Clone)]
pub struct Imported {
    /// Its conversation's name or id.
    pub conversation: String,
    /// The title for a conversation that is new.
    pub title: Option<String>,
    /// The message.
    pub message: Message,
}

/// Windows, summaries, and changes to whole conversations.
#[async_trait]
pub trait History: Send + Sync {
    /// Adds messages to the end of a conversation.
    async fn append(&self, conversation: &ConversationId, messages: Vec<Message>) -> Result<()>;

    /// The window, with up to `limit` messages. If `known` is a revision and a sequence number,
    /// and the revision still holds, only the messages after that number are read.
    async fn window(
        &self,
        conversation: &ConversationId,
        known: Option<(u64, u64)>,
        limit: u32,
    ) -> Result<Window>;

    /// The window as it would be if the conversation ended with the message `seq`.
    async fn window_until(
        &self,
        conversation: &ConversationId,
        seq: u64,
        limit: u32,
    ) -> Result<Window>;

    /// The oldest active messages, summaries aside.
    async fn oldest_active(
        &self,
        conversation: &ConversationId,
        limit: u32,
    ) -> Result<Vec<Message>>;

    /// Applies a fold. Gives `false`, and changes nothing, if what it was built on has changed.
    async fn fold(&self, conversation: &ConversationId, fold: Fold) -> Result<bool>;

    /// Adds all the messages or none, and counts the new ones. One that is already there is
    /// skipped.
    async fn import(&self, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64>;

    /// Erases a conversation from the database's files, and gives the originals that are now
    /// unused. Those are also [due to be erased](crate::Erasing).
    async fn delete_conversation(&self, conversation: &Conversation) -> Result<Vec<ContentHash>>;

    /// A model's reported tokens for each estimated one.
    async fn token_ratio(&self, model: &str) -> Result<Option<f64>>;

    /// Sets a model's token ratio.
    async fn set_token_ratio(&self, model: &str, ratio: f64) -> Result<()>;
}

/// A message with all that search needs to know of it.
#[derive(Debug, Clone)]
pub struct Searchable {
    /// Names the message in the whole database.
    pub serial: i64,
    /// Its conversation.
    pub conversation: Conversation,
    /// The message.
    pub message: Message,
}

/// A message whose entry is still to be made.
#[derive(Debug, Clone)]
pub struct Unindexed {
    /// The message.
    pub source: Searchable,
    /// How often it, or an attachment's text, had changed when it was read.
    pub changes: i64,
}

impl Unindexed {
    /// Its entry, which is stored only if the message has not changed since.
    pub fn entry(&self, bytes: Vec<u8>) -> NewEntry {
        NewEntry { serial: self.source.serial, changes: self.changes, bytes }
    }
}

/// A search entry to be stored. [`Unindexed::entry`] makes one.
#[derive(Debug, Clone)]
pub struct NewEntry {
    pub(crate) serial: i64,
    pub(crate) changes: i64,
    pub(crate) bytes: Vec<u8>,
}

/// The search entries written since some version.
#[derive(Debug, Default)]
pub struct Entries {
    /// Changes when entries are deleted.
    pub epoch: u64,
    /// The newest version.
    pub version: u64,
    /// Each message's serial, the method that made its entry, and the entry.
    pub entries: Vec<(i64, String, Vec<u8>)>,
}

/// Search entries, whose content is the caller's, and the text of attachments.
#[async_trait]
pub trait SearchIndex: Send + Sync {
    /// Whether the owner has more than `count` searchable messages.
    async fn has_more_than(&self, owner: &OwnerId, count: u32) -> Result<bool>;

    /// How many messages have no entry made by any of `methods`, and up to `limit` of them.
    async fn unindexed(
        &self,
        owner: &OwnerId,
        methods: &[String],
        limit: u32,
    ) -> Result<(u64, Vec<Unindexed>)>;

    /// Stores entries, and counts them. Those of messages that have changed or been deleted since they
    /// were read are left out.
    async fn put_entries(
        &self,
        owner: &OwnerId,
        method: &str,
        entries: Vec<NewEntry>,
    ) -> Result<u64>;

    /// The entries after the `known` epoch and version; all of them if the epoch has changed.
    async fn entries(&self, owner: &OwnerId, known: (u64, u64)) -> Result<Entries>;

    /// The owner's messages with these serials, in that order.
    async fn searchable(&self, owner: &OwnerId, serials: Vec<i64>) -> Result<Vec<Searchable>>;

    /// `None` if no message has the attachment; otherwise its text, if that is known.
    async fn media_text(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
    ) -> Result<Option<Option<String>>>;

    /// An attachment that one of the owner's messages has.
    async fn find_media(&self, owner: &OwnerId, hash: ContentHash) -> Result<Option<MediaRef>>;

    /// Sets an attachment's text, and marks its messages as still to be indexed. It is not read again.
    async fn set_media_text(&self, owner: &OwnerId, hash: ContentHash, text: &str) -> Result<()>;

    /// Attachments whose text is not whole yet and whose next try is due, the newest first.
    async fn unread_media(&self, owner: &OwnerId, limit: u32) -> Result<Vec<MediaRef>>;

    /// All of those that a conversation has.
    async fn unread_media_in(&self, conversation: &Conversation) -> Result<Vec<MediaRef>>;

    /// Notes that reading an attachment fell short. The wait for its next try grows each time.
    async fn retry_media_later(&self, owner: &OwnerId, hash: ContentHash) -> Result<()>;

    /// The owners who have an attachment that failed before, and is due for another try.
    async fn owners_with_retries(&self) -> Result<Vec<(OwnerId, OwnerName)>>;

    /// The owner's conversations that have an audience, and another one than this conversation.
    async fn hidden_from(&self, conversation: &Conversation) -> Result<Vec<ConversationId>>;
}

/// Search entries whose vectors are still to be copied to the database's own index.
#[derive(Debug, Clone)]
pub struct VectorBatch {
    /// The versions that it spans: after the first, and up to the second.
    pub versions: (u64, u64),
    /// Each message's serial, and its entry.
    pub entries: Vec<(i64, Vec<u8>)>,
}

/// An index of one large owner's vectors, where the database can keep one. It is only a shortcut:
/// the entries hold the same vectors.
#[async_trait]
pub trait VectorIndex: Send + Sync {
    /// Whether it can. If not, the rest is not called.
    fn indexes_vectors(&self) -> bool;

    /// The next entries made by `method`, or `None` when the index has them all.
    async fn unindexed_vectors(&self, owner: &OwnerId, method: &str)
    -> Result<Option<VectorBatch>>;

    /// Stores the vectors of a batch by serial, unless another server has. Another method's are dropped.
    async fn put_vectors(
        &self,
        owner: &OwnerId,
        method: &str,
        versions: (u64, u64),
        vectors: Vec<(i64, Vec<i8>)>,
    ) -> Result<()>;

    /// Makes the stored vectors searchable, if they are not yet. For many, that takes minutes.
    async fn build_vector_index(&self, owner: &OwnerId) -> Result<()>;

    /// The messages of about the `count` nearest vectors, with those whose vectors are not stored
    /// yet. `None` if there is no index that is near enough to being whole.
    async fn nearest(
        &self,
        owner: &OwnerId,
        method: &str,
        probe: Vec<i8>,
        count: u32,
    ) -> Result<Option<Vec<i64>>>;
}
