//! Records calls behind their answers, many to a commit, so that no answer waits for the disk.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use damda_core::{Usage, tokens};
use damda_store::{Call, Store};

/// Between commits. A process that is killed loses the usage of about this long.
const PAUSE: Duration = Duration::from_millis(50);
const MAX_WAITING: usize = 10_000;

pub(crate) struct Meter {
    store: Arc<dyn Store>,
    waiting: Mutex<Vec<Call>>,
    writing: tokio::sync::Mutex<()>,
}

impl Meter {
    pub(crate) fn new(store: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Self { store, waiting: Mutex::default(), writing: Default::default() })
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<Call>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(self: &Arc<Self>, call: Call) {
        let mut waiting = self.waiting();
        waiting.push(call);
        if waiting.len() == 1 {
            let meter = self.clone();
            tokio::spawn(async move {
                let _writing = meter.writing.lock().await;
                meter.write().await;
                tokio::time::sleep(PAUSE).await;
            });
        }
    }

    /// Makes its caller wait while the database is far behind.
    pub(crate) async fn keep_up(&self) {
        if self.waiting().len() > MAX_WAITING {
            self.flush().await;
        }
    }

    pub(crate) async fn flush(&self) {
        let _writing = self.writing.lock().await;
        self.write().await;
    }

    async fn write(&self) {
        let calls = std::mem::take(&mut *self.waiting());
        let lost = calls.len();
        if lost > 0
            && let Err(error) = self.store.record_calls(calls).await
        {
            tracing::error!(lost, %error, "usage was not recorded");
        }
    }
}

/// A stream that breaks off, or that its caller leaves, was still paid for. Dropping this records
/// an estimate of it.
pub(crate) struct Unfinished<'a> {
    pub(crate) meter: &'a Arc<Meter>,
    pub(crate) call: Option<Call>,
}

impl Unfinished<'_> {
    pub(crate) fn count(&mut self, piece: &str) {
        if let Some(Call { usage, .. }) = &mut self.call {
            let written = usage.completion_tokens.saturating_add(tokens::estimate(piece));
            *usage = Usage::new(usage.prompt_tokens, written, 0);
        }
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some(call) = self.call.take().filter(|call| call.usage.completion_tokens > 0) {
            self.meter.add(call);
        }
    }
}
