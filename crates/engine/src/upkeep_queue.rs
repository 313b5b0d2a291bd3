//! Runs upkeep behind the answers of a process that gives many.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use damda_core::ConversationId;
use tokio::sync::Semaphore;

use crate::upkeep::Upkeep;
use crate::{Answer, Engine, TurnError};

const AT_ONCE: usize = 32;
/// Past this many conversations, upkeep is left to each one's next turn.
const MAX_WAITING: usize = 4096;

pub(crate) struct UpkeepQueue {
    /// Each conversation that has a task, with the upkeep that the task has yet to begin.
    next: Mutex<HashMap<ConversationId, Option<Upkeep>>>,
    slots: Semaphore,
}

impl UpkeepQueue {
    pub(crate) fn new() -> Self {
        Self { next: Mutex::default(), slots: Semaphore::new(AT_ONCE) }
    }

    fn next(&self) -> MutexGuard<'_, HashMap<ConversationId, Option<Upkeep>>> {
        self.next.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With nothing to give, the conversation's task is taken to have ended.
    fn take(&self, id: &ConversationId) -> Option<Upkeep> {
        let mut next = self.next();
        next.get_mut(id).and_then(Option::take).or_else(|| next.remove(id).flatten())
    }
}

impl Engine {
    /// Does an answer's [`upkeep`](Self::upkeep) in the background, one at a time for each
    /// conversation.
    pub fn upkeep_later(self: &Arc<Self>, answer: &mut Answer) {
        let Some(upkeep) = answer.upkeep.take() else { return };
        let (id, mut next) = (upkeep.conversation.id.clone(), self.upkeep_queue.next());
        if next.len() >= MAX_WAITING || next.insert(id.clone(), Some(upkeep)).is_some() {
            return;
        }
        let engine = self.clone();
        tokio::spawn(async move {
            loop {
                let _slot = engine.upkeep_queue.slots.acquire().await;
                let Some(upkeep) = engine.upkeep_queue.take(&id) else { return };
                for (step, error) in Box::pin(engine.keep_up(&upkeep)).await {
                    tracing::warn!(conversation = %id, cause = TurnError::for_log(&error), "{step} later");
                }
            }
        });
    }
}
