//! Where an adapter puts what arrives.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::channel::{ChannelError, ChannelFault, Inbox, Incoming};
use damda_store::{Lane, StoreError};

use super::Desk;

pub(super) struct Slot(pub(super) Arc<Desk>);

#[async_trait]
impl Inbox for Slot {
    async fn take(
        &self,
        messages: Vec<Incoming>,
        place: Option<String>,
    ) -> Result<(), ChannelError> {
        let messages: Vec<_> =
            messages.into_iter().map(|message| (self.0.lane(&message.address), message)).collect();
        let lanes: Vec<Lane> = messages.iter().map(|(lane, _)| lane.clone()).collect();
        self.0
            .office
            .engine
            .store
            .receive(&self.0.name, messages, place)
            .await
            .map_err(unstored)?;
        lanes.into_iter().for_each(|lane| self.0.wake(lane));
        Ok(())
    }

    async fn place(&self) -> Result<Option<String>, ChannelError> {
        self.0.office.engine.store.place(&self.0.name).await.map_err(unstored)
    }

    async fn undelivered(
        &self,
        chat: &str,
        message: &str,
        cause: &str,
    ) -> Result<(), ChannelError> {
        tracing::error!(channel = self.0.name, error = cause, "a reply did not arrive");
        let (lane, event) = (
            Lane { channel: self.0.name.clone(), name: chat.into() },
            format!("undelivered {message}"),
        );
        self.0.office.engine.store.record_undelivered(&lane, &event, cause).await.map_err(unstored)
    }

    async fn admits(&self, sender: &str) -> Result<bool, ChannelError> {
        let known = self
            .0
            .office
            .engine
            .store
            .accounts(Some(&self.0.account(sender)))
            .await
            .map_err(unstored)?;
        Ok(self.0.is_listed(sender) || known.iter().any(|known| known.is_approved))
    }
}

fn unstored(error: StoreError) -> ChannelError {
    ChannelFault::Unavailable(None).because(error)
}
