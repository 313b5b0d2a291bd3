//! One chat's work, in order: send what is waiting, then deal with the next message.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use damda_engine::Phrase;
use damda_store::{Arrived, ChatKey, StoreError};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::answer::Outcome;
use crate::batch::{self, Next};
use crate::chat_state::ChatState;
use crate::retry::{AFTER_STORE_ERROR, MAX_ATTEMPTS};
use crate::runner::ChannelRunner;

const AFTER_FAILED_ATTEMPT: Duration = Duration::from_secs(2);

impl ChannelRunner {
    pub(crate) fn wake(self: &Arc<Self>, chat: ChatKey) {
        let mut chats = self.chats.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(task) = chats.get(&chat) {
            return task.send_replace(());
        }
        let (task, arrivals) = watch::channel(());
        chats.insert(chat.clone(), task);
        let state = ChatState {
            chat,
            arrivals,
            quiet_until: Instant::now(),
            preview: None,
            conversation: None,
        };
        self.context.tasks.spawn(self.clone().work(state));
    }

    /// Whether anything has arrived since the last step began. If not, the chat's task is taken to
    /// have ended.
    fn has_arrivals(&self, state: &ChatState) -> bool {
        let mut chats = self.chats.lock().unwrap_or_else(PoisonError::into_inner);
        matches!(state.arrivals.has_changed(), Ok(true)) || chats.remove(&state.chat).is_none()
    }

    async fn wait_for_arrivals(&self, state: &mut ChatState, until: Instant) {
        self.context.closing.run_until_cancelled(timeout_at(until, state.arrivals.changed())).await;
    }

    async fn work(self: Arc<Self>, mut state: ChatState) {
        while !self.context.aborting.is_cancelled() {
            match Box::pin(self.step(&mut state)).await {
                Ok(true) => {}
                Ok(false) if self.context.closing.is_cancelled() || !self.has_arrivals(&state) => {
                    return;
                }
                Ok(false) => {}
                Err(error) => {
                    tracing::error!(channel = self.name, %error, "a chat is held up");
                    tokio::time::sleep(AFTER_STORE_ERROR).await;
                }
            }
        }
    }

    /// Gives `false` when there is nothing to do.
    async fn step(&self, state: &mut ChatState) -> Result<bool, StoreError> {
        state.arrivals.mark_unchanged();
        if !self.lease.is_held() {
            return Ok(false);
        }
        let (unsent, mut arrived) = self.context.store.waiting(&state.chat, batch::MOST).await?;
        if let Some(unsent) = unsent {
            return self.deliver(state, unsent).await;
        }
        if self.context.closing.is_cancelled() {
            return Ok(false);
        }
        match batch::next(&arrived, Timestamp::now()) {
            Next::Nothing if state.quiet_until <= Instant::now() => return Ok(false),
            // The task outlives its last reply, so that the next one keeps its distance.
            Next::Nothing => self.wait_for_arrivals(state, state.quiet_until).await,
            Next::Wait(rest) => self.wait_for_arrivals(state, Instant::now() + rest).await,
            Next::Turn(length) => {
                arrived.truncate(length);
                self.attempt(state, arrived).await?;
            }
        }
        Ok(true)
    }

    /// The attempt is counted first, so that a message which ends the process cannot do it forever.
    async fn attempt(
        &self,
        state: &mut ChatState,
        arrived: Vec<Arrived>,
    ) -> Result<(), StoreError> {
        let store = &self.context.store;
        let _slot = self.turn_slots.acquire().await;
        if self.context.closing.is_cancelled() {
            return Ok(());
        }
        let tickets: Vec<_> = arrived.iter().map(Arrived::ticket).collect();
        if !self.lease.is_held() || !store.begin_messages(tickets.clone()).await? {
            return Ok(());
        }
        let quotable = arrived
            .iter()
            .map(|Arrived { message, .. }| {
                (message.edited.as_ref().unwrap_or(&message.id).clone(), message.content.clone())
            })
            .collect();
        state.conversation = None;
        let attempt = arrived[0].attempts + 1;
        let message = batch::merged(arrived);
        let replies = match self.answer(state, &message, attempt).await? {
            Outcome::Replies(replies) => replies,
            Outcome::TryAgain if attempt >= MAX_ATTEMPTS => {
                self.plain(&self.say(Phrase::GaveUp {}))
            }
            Outcome::TryAgain | Outcome::Interrupted => {
                self.context
                    .closing
                    .run_until_cancelled(tokio::time::sleep(AFTER_FAILED_ATTEMPT))
                    .await;
                return Ok(());
            }
        };
        if self.capabilities.keeps_no_history {
            self.keep_quotable(&state.chat, state.conversation.as_ref(), quotable).await?;
        }
        let replies = self.addressed(state, &message.address, replies);
        store.settle_messages(&state.chat, tickets, replies).await.map(drop)
    }
}
