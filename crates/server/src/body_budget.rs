//! Bounds the bytes of all large bodies together.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::error::{ApiError, Result};
use crate::settings::Limits;

pub(crate) struct BodyBudget {
    in_flight: Arc<AtomicU64>,
    most_bytes: u64,
    /// A large body is parsed alone, since its longest string is in memory meanwhile.
    pub(crate) parser: Arc<Semaphore>,
}

/// A body's part of the budget, until the last clone is dropped.
#[derive(Clone, Default)]
pub(crate) struct BodyPermit(Option<Arc<Share>>);

struct Share {
    in_flight: Arc<AtomicU64>,
    bytes: AtomicU64,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.in_flight.fetch_sub(*self.bytes.get_mut(), Ordering::Relaxed);
    }
}

impl BodyBudget {
    pub(crate) fn new(limits: &Limits) -> Self {
        let most_bytes = limits.max_bytes_in_flight.max(limits.max_body_bytes).get();
        Self { in_flight: Arc::default(), most_bytes, parser: Arc::new(Semaphore::new(1)) }
    }

    pub(crate) fn in_flight(&self) -> u64 {
        self.in_flight.load(Ordering::Relaxed)
    }

    /// Makes `permit` cover at least `bytes`.
    pub(crate) fn grow(&self, permit: &mut BodyPermit, bytes: u64) -> Result<()> {
        let share = permit.0.get_or_insert_with(|| {
            Arc::new(Share { in_flight: self.in_flight.clone(), bytes: AtomicU64::new(0) })
        });
        let more = bytes.saturating_sub(share.bytes.load(Ordering::Relaxed));
        let within = |so_far: u64| so_far.checked_add(more).filter(|&all| all <= self.most_bytes);
        if self.in_flight.try_update(Ordering::Relaxed, Ordering::Relaxed, within).is_err() {
            let message =
                "the server holds all the uploads that it can (limits.max_bytes_in_flight)";
            return Err(ApiError::too_many("server_busy", message, Duration::from_secs(2)));
        }
        share.bytes.fetch_add(more, Ordering::Relaxed);
        Ok(())
    }
}
