//! Holds a turn's place in its conversation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use damda_core::OwnerId;
use damda_store::{Claim, Lease, Store};
use tokio::sync::OwnedMutexGuard;

use crate::TurnError;
use crate::error::Result;

/// How long a conversation stays blocked after the process that was answering it is killed.
pub(crate) const TTL: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(900);

type Line = tokio::sync::Mutex<()>;

/// Keeps this process's turns in the order of their arrival, however long their files take.
/// Leases order them against other processes'.
#[derive(Default)]
pub(crate) struct Lines(Mutex<HashMap<(OwnerId, String), Weak<Line>>>);

impl Lines {
    /// Waits for those who joined under the same name before.
    pub(crate) async fn join(
        &self,
        owner: &OwnerId,
        name: Option<&str>,
    ) -> Result<Option<OwnedMutexGuard<()>>> {
        let Some(name) = name else { return Ok(None) };
        let place = tokio::time::timeout(LONGEST_WAIT, self.line(owner, name).lock_owned());
        place.await.map(Some).map_err(|_| TurnError::Busy)
    }

    fn line(&self, owner: &OwnerId, name: &str) -> Arc<Line> {
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if lines.len() == lines.capacity() {
            lines.retain(|_, line| line.strong_count() > 0);
        }
        let known = lines.entry((owner.clone(), name.to_owned())).or_default();
        let line = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&line);
        line
    }
}

/// Waits for another process, asking less and less often.
pub(crate) struct Patience {
    since: Instant,
    pause: Duration,
}

impl Patience {
    pub(crate) fn new() -> Self {
        Self { since: Instant::now(), pause: Duration::from_millis(10) }
    }

    pub(crate) async fn pause(&mut self) -> Result<()> {
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_millis(250));
        if self.since.elapsed() < LONGEST_WAIT { Ok(()) } else { Err(TurnError::Busy) }
    }
}

/// Waits until the conversation's earlier turns have ended.
pub(crate) async fn wait_for_start(store: &dyn Store, accepted: &Lease) -> Result<Lease> {
    let (mut lease, mut patience) = (accepted.clone(), Patience::new());
    while lease.attempt == 0 {
        patience.pause().await?;
        if let Claim::Started(started) = store.claim_turn(&lease, TTL).await? {
            lease = started;
        }
    }
    Ok(lease)
}

/// Renews the lease while `work` runs, and stops the work if the lease is lost.
pub(crate) async fn while_held<T>(
    store: &dyn Store,
    lease: &Lease,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let renewing = async {
        loop {
            tokio::time::sleep(TTL / 4).await;
            store.renew_turn(lease, TTL).await?;
        }
    };
    tokio::select! {
        result = work => result,
        lost = renewing => lost,
    }
}
