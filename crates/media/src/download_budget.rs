//! Bounds the bytes of all downloads that are on disk at one time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::MediaError;
use crate::error::{Result, exact_size};

#[derive(Debug)]
pub(crate) struct Budget {
    pub(crate) max_bytes: u64,
    pub(crate) used: AtomicU64,
}

/// One download's part of some budgets, until it is dropped.
#[derive(Debug)]
pub(crate) struct Share {
    budgets: Vec<Arc<Budget>>,
    bytes: u64,
}

impl Share {
    pub(crate) fn new(budgets: Vec<Arc<Budget>>) -> Self {
        Self { budgets, bytes: 0 }
    }

    pub(crate) fn grow(&mut self, more: u64) -> Result<()> {
        self.bytes += more;
        let mut outcome = Ok(());
        for budget in &self.budgets {
            if budget.used.fetch_add(more, Ordering::Relaxed) + more > budget.max_bytes {
                outcome = Err(MediaError::Fetch(format!(
                    "with the other downloads in use, it is over the limit of {}",
                    exact_size(budget.max_bytes)
                )));
            }
        }
        outcome
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        for budget in &self.budgets {
            budget.used.fetch_sub(self.bytes, Ordering::Relaxed);
        }
    }
}
