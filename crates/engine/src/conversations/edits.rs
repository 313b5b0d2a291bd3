//! Follows the edits that people make in a chat app.

use damda_core::{Conversation, Message, OwnerId};
use damda_store::{EditTarget, StoreError};

use super::service::Conversations;
use crate::error::Result;

impl Conversations {
    /// The present version of the owner's message that has this id on its network.
    pub async fn edit_target(
        &self,
        owner: &OwnerId,
        network_id: &str,
    ) -> Result<Option<EditTarget>, StoreError> {
        self.store.edit_target(owner, network_id).await
    }

    /// Gives a stored message the words that `message` has now, without answering it again.
    pub async fn correct(&self, conversation: &Conversation, message: &Message) -> Result<()> {
        self.memory.correct_message(conversation, message).await?;
        Ok(self.memory.update_profile(&conversation.owner, None).await?)
    }
}
