//! Holds a turn's place in its conversation.

use damda_store::{Claim, Lease, Store};

use crate::error::Result;
use crate::polling::{LEASE_TTL, Poller, RENEW_EVERY};

/// Waits until the conversation's earlier turns have ended.
pub(super) async fn wait_for_start(store: &Store, accepted: &Lease) -> Result<Lease> {
    let mut lease = accepted.clone();
    let mut poller = Poller::new();
    while lease.attempt == 0 {
        poller.pause().await?;
        if let Claim::Started(started) = store.claim_turn(&lease, LEASE_TTL).await? {
            lease = started;
        }
    }
    Ok(lease)
}

/// Renews the lease while `work` runs, and stops the work if the lease is lost.
pub(super) async fn while_held<T>(
    store: &Store,
    lease: &Lease,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let renewing = async {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            store.renew_turn(lease, LEASE_TTL).await?;
        }
    };
    tokio::select! {
        result = work => result,
        lost = renewing => lost,
    }
}
