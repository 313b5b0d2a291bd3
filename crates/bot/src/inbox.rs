//! Where an adapter puts what arrives.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::channel::{ChannelError, ChannelFault, Inbox, Incoming};
use damda_store::{ChatKey, StoreError};

use crate::runner::ChannelRunner;

pub(crate) struct ChannelInbox(pub(crate) Arc<ChannelRunner>);

#[async_trait]
impl Inbox for ChannelInbox {
    async fn take(
        &self,
        messages: Vec<Incoming>,
        place: Option<String>,
    ) -> Result<(), ChannelError> {
        let messages: Vec<_> = messages
            .into_iter()
            .map(|message| (self.0.chat_key(&message.address), message))
            .collect();
        let chats: Vec<ChatKey> = messages.iter().map(|(chat, _)| chat.clone()).collect();
        self.0.context.store.receive(&self.0.name, messages, place).await.map_err(unstored)?;
        chats.into_iter().for_each(|chat| self.0.wake(chat));
        Ok(())
    }

    async fn place(&self) -> Result<Option<String>, ChannelError> {
        self.0.context.store.place(&self.0.name).await.map_err(unstored)
    }

    async fn undelivered(
        &self,
        chat: &str,
        message: &str,
        cause: &str,
    ) -> Result<(), ChannelError> {
        tracing::error!(channel = self.0.name, error = cause, "a reply did not arrive");
        let key = ChatKey { channel: self.0.name.clone(), name: chat.into() };
        let event = format!("undelivered {message}");
        self.0.context.store.record_undelivered(&key, &event, cause).await.map_err(unstored)
    }

    async fn admits(&self, sender: &str) -> Result<bool, ChannelError> {
        let known =
            self.0.context.store.accounts(Some(&self.0.account(sender))).await.map_err(unstored)?;
        Ok(self.0.is_listed(sender) || known.iter().any(|known| known.is_approved))
    }
}

fn unstored(error: StoreError) -> ChannelError {
    ChannelFault::Unavailable(None).because(error)
}
