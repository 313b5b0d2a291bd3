//! Waiting for what another process holds.

use std::time::{Duration, Instant};

use crate::error::{Result, TurnError};

/// How long a lease, a hold or a reservation outlives a process that was killed.
pub(crate) const LEASE_TTL: Duration = Duration::from_secs(10);
pub(crate) const RENEW_EVERY: Duration = Duration::from_millis(2500);
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(900);

/// Spaces out the questions to the database, further and further.
pub(crate) struct Poller {
    since: Instant,
    pause: Duration,
}

impl Poller {
    pub(crate) fn new() -> Self {
        Self { since: Instant::now(), pause: Duration::from_millis(10) }
    }

    pub(crate) async fn pause(&mut self) -> Result<()> {
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_millis(250));
        if self.since.elapsed() < LONGEST_WAIT { Ok(()) } else { Err(TurnError::Busy) }
    }
}
