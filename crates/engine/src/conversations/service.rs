//! Finds, lists, changes and deletes conversations.

use std::sync::Arc;

use damda_core::{Conversation, ConversationId, Message, MessageId, OwnerId};
use damda_memory::Memory;
use damda_store::{Listed, OwnerName, Page, Store, StoreError};
use jiff::Timestamp;
use serde::Deserialize;

use crate::attachments::Attachments;
use crate::error::TurnError;
use crate::maintenance::Maintenance;
use crate::owners::Owners;
use crate::prompt::ToolLoops;
use crate::report::{Report, Tokens};

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Everyone's conversations.
pub struct Conversations {
    pub(crate) store: Arc<Store>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) attachments: Arc<Attachments>,
    pub(crate) maintenance: Arc<Maintenance>,
    pub(crate) owners: Owners,
    pub(crate) tool_loops: ToolLoops,
}

impl Conversations {
    /// The owner's conversation with that name or id.
    pub async fn find(&self, owner: &OwnerName, label: &str) -> Result<Option<Conversation>> {
        match self.store.find_owner(owner).await? {
            Some(owner) => self.store.find_conversation(&owner, label).await,
            None => Ok(None),
        }
    }

    /// The same, created if need be. `None` always creates one.
    pub async fn ensure(&self, owner: &OwnerName, label: Option<&str>) -> Result<Conversation> {
        // Another process may have erased the owner since it was cached.
        self.store.ensure_conversation(&self.owners.refresh(owner).await?, label).await
    }

    /// Stores a new conversation, unless its name is taken.
    pub async fn create(&self, conversation: &Conversation) -> Result<()> {
        self.store.create_conversation(conversation).await
    }

    /// The owner's conversations, the most recently used first. `after` is the time and the id of
    /// the last one on the page before.
    pub async fn list(
        &self,
        owner: &OwnerName,
        after: Option<(Timestamp, ConversationId)>,
        limit: u32,
    ) -> Result<Vec<Listed>> {
        match self.store.find_owner(owner).await? {
            Some(owner) => self.store.list_conversations(&owner, after, limit).await,
            None => Ok(Vec::new()),
        }
    }

    /// Stores a conversation's name and title, unless the name is another's.
    pub async fn rename(&self, conversation: &Conversation) -> Result<()> {
        self.store.rename_conversation(conversation).await
    }

    /// Chooses the model for a conversation.
    pub async fn set_model(&self, conversation: &Conversation, model: &str) -> Result<()> {
        self.store.set_model(&conversation.id, model).await
    }

    /// Keeps a conversation out of the recall of those with another audience, or with none.
    pub async fn set_audience(
        &self,
        conversation: &Conversation,
        audience: Option<&str>,
    ) -> Result<()> {
        self.store.set_audience(&conversation.id, audience).await
    }

    /// A page of a conversation's messages.
    pub async fn messages(&self, conversation: &Conversation, page: Page) -> Result<Vec<Message>> {
        self.store.messages(&conversation.id, page).await
    }

    /// One of a conversation's messages.
    pub async fn message(
        &self,
        conversation: &Conversation,
        id: &MessageId,
    ) -> Result<Option<Message>> {
        self.store.message(&conversation.id, id).await
    }

    /// Adds a message that needs no answer, unless the conversation has one with its id.
    pub async fn append_once(&self, conversation: &Conversation, message: Message) -> Result<()> {
        if self.message(conversation, &message.id).await?.is_some() {
            return Ok(());
        }
        self.store.append(&conversation.id, vec![message]).await
    }

    /// The report of the turn with this question or reply, or else of the latest turn.
    pub async fn report(
        &self,
        conversation: &Conversation,
        message: Option<&MessageId>,
    ) -> Result<Option<Report>> {
        let stored = self.store.report(&conversation.id, message).await?;
        Ok(stored.as_ref().map(Report::from_stored).transpose()?)
    }

    /// The prompt sizes of the latest turns, oldest first.
    pub async fn prompt_sizes(
        &self,
        conversation: &Conversation,
        limit: u32,
    ) -> Result<Vec<Tokens>> {
        let stored = self.store.turn_tokens(&conversation.id, limit).await?;
        Ok(stored
            .iter()
            .rev()
            .map(|tokens| Tokens::deserialize(tokens).unwrap_or_default())
            .collect())
    }

    /// Ends the turn with this idempotency key without waiting for its lease, for a caller who
    /// knows that its process has stopped. Gives whether that turn got its answer.
    pub async fn abandon_turn(&self, conversation: &Conversation, key: &str) -> Result<bool> {
        let Some(earlier) = self.store.earlier_turn(&conversation.id, key).await? else {
            return Ok(false);
        };
        self.store.fail_turn(&earlier.turn, "its process stopped".into()).await?;
        Ok(earlier.outcome.is_some())
    }

    /// Erases a conversation, the originals that only it used, and all that was made from them.
    pub async fn delete(&self, conversation: &Conversation) -> Result<(), TurnError> {
        let deleted = self.memory.delete(conversation).await;
        self.tool_loops.forget(&conversation.owner);
        // Even if the database had no room to finish, since this makes some.
        self.maintenance.erase_files().await?;
        match self.store.find_conversation(&conversation.owner, conversation.id.as_str()).await? {
            Some(_) => Ok(deleted.map(drop)?),
            None => Ok(self.store.finish_scrubs().await?),
        }
    }

    pub(crate) async fn delete_all(&self, owner: &OwnerId) -> Result<(), TurnError> {
        for listed in self.store.list_conversations(owner, None, u32::MAX).await? {
            self.delete(&listed.conversation).await?;
        }
        self.delete_uploads(owner).await
    }
}
