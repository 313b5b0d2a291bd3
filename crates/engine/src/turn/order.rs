//! Keeps this process's turns in the order of their arrival, however long their files take. Leases
//! order them against other processes' turns.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use damda_core::OwnerId;
use tokio::sync::OwnedMutexGuard;

use crate::error::{Result, TurnError};
use crate::polling::LONGEST_WAIT;

type Queue = tokio::sync::Mutex<()>;

#[derive(Default)]
pub(crate) struct ArrivalOrder(Mutex<HashMap<(OwnerId, String), Weak<Queue>>>);

impl ArrivalOrder {
    /// Waits for those who joined under the same name before.
    pub(super) async fn join(
        &self,
        owner: &OwnerId,
        name: Option<&str>,
    ) -> Result<Option<OwnedMutexGuard<()>>> {
        let Some(name) = name else { return Ok(None) };
        let place = tokio::time::timeout(LONGEST_WAIT, self.queue(owner, name).lock_owned());
        place.await.map(Some).map_err(|_| TurnError::Busy)
    }

    fn queue(&self, owner: &OwnerId, name: &str) -> Arc<Queue> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        let known = queues.entry((owner.clone(), name.to_owned())).or_default();
        let queue = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&queue);
        queue
    }
}
