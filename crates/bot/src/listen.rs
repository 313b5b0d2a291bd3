//! Keeps a channel connected, and takes up the messages that other processes have stored.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use damda_core::channel::ChannelFault;
use jiff::{SignedDuration, Timestamp};

use crate::inbox::ChannelInbox;
use crate::menu::MENU;
use crate::retry::{AFTER_STORE_ERROR, LONGEST_PAUSE, pause};
use crate::runner::ChannelRunner;

/// Longer than any network goes on repeating a message.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(8 * 24);
/// For messages that a webhook brought to another server.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// For a network that ends every connection at once, and calls it routine.
const BETWEEN_CONNECTIONS: Duration = Duration::from_millis(500);

impl ChannelRunner {
    /// Works whenever this server holds the channel, and never returns.
    pub(crate) async fn run(self: Arc<Self>) {
        loop {
            self.lease.acquired().await;
            tokio::select! {
                biased;
                () = self.lease.lost() => {}
                _ = async { tokio::join!(self.clone().listen(), self.poll_mailboxes(), self.offer_menu()) } => {}
            }
        }
    }

    async fn listen(self: Arc<Self>) {
        let mut failures = 0;
        loop {
            let began = Instant::now();
            let inbox = ChannelInbox(self.clone());
            let Err(error) = self.channel.listen(&inbox).await else {
                tokio::time::sleep(BETWEEN_CONNECTIONS.saturating_sub(began.elapsed())).await;
                continue;
            };
            failures = if began.elapsed() > LONGEST_PAUSE { 0 } else { failures + 1 };
            let wait = pause(&error, failures);
            tracing::error!(channel = self.name, %error, retry_secs = wait.as_secs(), "a channel is down");
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error.message);
            tokio::time::sleep(wait).await;
            self.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }

    /// The commands work without the menu, so a refusal is only logged.
    async fn offer_menu(&self) {
        for failures in 0.. {
            let Err(error) = self.channel.publish_commands(&MENU).await else { return };
            if error.kind == ChannelFault::Rejected {
                return tracing::warn!(channel = self.name, %error, "the command menu was refused");
            }
            tokio::time::sleep(pause(&error, failures)).await;
        }
    }

    /// Takes up what other processes have left, and forgets old ids.
    async fn poll_mailboxes(self: &Arc<Self>) {
        let store = &self.context.store;
        let mut next_prune = Instant::now();
        loop {
            let polling = async {
                store.busy_chats(&self.name).await?.into_iter().for_each(|chat| self.wake(chat));
                if Instant::now() >= next_prune {
                    store.prune_mailboxes(Timestamp::now() - REMEMBERED_FOR).await?;
                    next_prune = Instant::now() + PRUNE_EVERY;
                }
                Ok::<_, damda_store::StoreError>(if store.is_shared() {
                    LOOK_EVERY
                } else {
                    PRUNE_EVERY
                })
            };
            let wait = polling.await.unwrap_or_else(|error| {
                tracing::error!(channel = self.name, %error, "waiting messages were not read");
                AFTER_STORE_ERROR
            });
            tokio::time::sleep(wait).await;
        }
    }
}
