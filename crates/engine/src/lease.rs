//! Holds a turn's place in its conversation.

use std::time::{Duration, Instant};

use damda_store::{Claim, Lease, Store};

use crate::TurnError;
use crate::error::Result;

/// How long a conversation stays blocked after the process that was answering it is killed.
pub(crate) const TTL: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(900);

/// Waits until the conversation's earlier turns have ended.
pub(crate) async fn wait_for_start(store: &dyn Store, queued: &Lease) -> Result<Lease> {
    let (since, mut pause) = (Instant::now(), Duration::from_millis(10));
    while since.elapsed() < LONGEST_WAIT {
        if let Claim::Started(lease) = store.claim_turn(queued, TTL).await? {
            return Ok(lease);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(250));
    }
    Err(TurnError::Busy)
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
