//! Finds a quoted message of which the network gave only the id.

use damda_core::ConversationId;
use damda_core::channel::{ChannelFault, Incoming, Written};
use damda_store::{ChatKey, StoreError};

use crate::retry::MAX_ATTEMPTS;
use crate::runner::ChannelRunner;

/// The model is told, so that it does not take the question to be about something else.
const GONE: &str = "[an earlier message that can no longer be read]";

impl ChannelRunner {
    /// Gives `false` if it may be found at another attempt.
    pub(crate) async fn find_quoted(
        &self,
        chat: &ChatKey,
        message: &mut Incoming,
        attempt: u32,
    ) -> Result<bool, StoreError> {
        let Some(id) = &message.quoted_id else { return Ok(true) };
        let found = match self.context.store.quotable(chat, id).await? {
            kept if kept.is_some() || self.capabilities.keeps_no_history => kept,
            _ => match self.channel.read(id).await {
                Err(error) if error.kind != ChannelFault::Rejected && attempt < MAX_ATTEMPTS => {
                    return Ok(false);
                }
                outcome => outcome.ok().flatten(),
            },
        };
        message.quoted = found.or_else(|| Some(Written { text: GONE.into(), files: Vec::new() }));
        Ok(true)
    }

    /// A stranger has no conversation, so nothing of theirs is kept.
    pub(crate) async fn keep_quotable(
        &self,
        chat: &ChatKey,
        conversation: Option<&ConversationId>,
        messages: Vec<(String, Written)>,
    ) -> Result<(), StoreError> {
        match conversation {
            Some(id) => self.context.store.keep_quotable(chat, id, messages).await,
            None => Ok(()),
        }
    }
}
