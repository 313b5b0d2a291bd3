//! One chat's work, in order: send what is waiting, then deal with the next message.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use damda_core::ConversationId;
use damda_store::{Arrived, Lane, StoreError};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::Desk;
use super::answer::Outcome;
use super::batch::{self, Next};
use crate::Phrase;

pub(super) const MAX_ATTEMPTS: u32 = 3;
pub(super) const AFTER_STORE_ERROR: Duration = Duration::from_secs(2);
const AFTER_FAILED_ATTEMPT: Duration = Duration::from_secs(2);

/// What a lane's task keeps between its steps.
pub(super) struct Working {
    pub(super) lane: Lane,
    news: watch::Receiver<()>,
    /// When the chat may be written to again.
    pub(super) quiet_until: Instant,
    /// An unfinished answer on show, which the next reply replaces.
    pub(super) preview: Option<String>,
    /// That of the message in hand, once its writer is known.
    pub(super) conversation: Option<ConversationId>,
}

impl Desk {
    pub(super) fn wake(self: &Arc<Self>, lane: Lane) {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(task) = lanes.get(&lane) {
            return task.send_replace(());
        }
        let (task, news) = watch::channel(());
        lanes.insert(lane.clone(), task);
        let working =
            Working { lane, news, quiet_until: Instant::now(), preview: None, conversation: None };
        self.office.tasks.spawn(self.clone().work(working));
    }

    /// Whether anything has arrived since the last step began. If not, the lane's task is taken to
    /// have ended.
    fn has_news(&self, working: &Working) -> bool {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        matches!(working.news.has_changed(), Ok(true)) || lanes.remove(&working.lane).is_none()
    }

    async fn wait_for_news(&self, working: &mut Working, until: Instant) {
        self.office.closing.run_until_cancelled(timeout_at(until, working.news.changed())).await;
    }

    async fn work(self: Arc<Self>, mut working: Working) {
        while !self.office.aborting.is_cancelled() {
            match Box::pin(self.step(&mut working)).await {
                Ok(true) => {}
                Ok(false) if self.office.closing.is_cancelled() || !self.has_news(&working) => {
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
    async fn step(&self, working: &mut Working) -> Result<bool, StoreError> {
        working.news.mark_unchanged();
        if !self.tenure.holds() {
            return Ok(false);
        }
        let (unsent, mut arrived) =
            self.office.engine.store.waiting(&working.lane, batch::MOST).await?;
        if let Some(unsent) = unsent {
            return self.deliver(working, unsent).await;
        }
        if self.office.closing.is_cancelled() {
            return Ok(false);
        }
        match batch::next(&arrived, Timestamp::now()) {
            Next::Nothing if working.quiet_until <= Instant::now() => return Ok(false),
            // The task outlives its last reply, so that the next one keeps its distance.
            Next::Nothing => self.wait_for_news(working, working.quiet_until).await,
            Next::Wait(rest) => self.wait_for_news(working, Instant::now() + rest).await,
            Next::Turn(length) => {
                arrived.truncate(length);
                self.attempt(working, arrived).await?;
            }
        }
        Ok(true)
    }

    /// The attempt is counted first, so that a message which ends the process cannot do it forever.
    async fn attempt(
        &self,
        working: &mut Working,
        arrived: Vec<Arrived>,
    ) -> Result<(), StoreError> {
        let (store, _slot) = (&self.office.engine.store, self.turn_slots.acquire().await);
        if self.office.closing.is_cancelled() {
            return Ok(());
        }
        let tickets: Vec<_> = arrived.iter().map(Arrived::ticket).collect();
        if !self.tenure.holds() || !store.begin_messages(tickets.clone()).await? {
            return Ok(());
        }
        let quotable = arrived
            .iter()
            .map(|one| (one.message.id.clone(), one.message.content.clone()))
            .collect();
        working.conversation = None;
        let (attempt, message) = (arrived[0].attempts + 1, batch::merged(arrived));
        let replies = match self.answer(working, &message, attempt).await? {
            Outcome::Replies(replies) => replies,
            Outcome::TryAgain if attempt >= MAX_ATTEMPTS => {
                self.plain(&self.say(Phrase::GaveUp {}))
            }
            Outcome::TryAgain | Outcome::Interrupted => {
                self.office
                    .closing
                    .run_until_cancelled(tokio::time::sleep(AFTER_FAILED_ATTEMPT))
                    .await;
                return Ok(());
            }
        };
        self.keep_quotable(&working.lane, working.conversation.as_ref(), quotable).await?;
        let replies = self.addressed(working, &message.address, replies);
        store.settle_messages(&working.lane, tickets, replies).await.map(drop)
    }
}
