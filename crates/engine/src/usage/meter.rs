//! Records calls behind their answers, many to a commit, so that no answer waits for the disk.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use damda_store::{Call, Store, StoreError};

/// The pause between commits. A process that is killed loses the usage of about this long.
const PAUSE: Duration = Duration::from_millis(50);
const MAX_WAITING: usize = 10_000;

pub(crate) struct Meter {
    store: Arc<Store>,
    waiting: Mutex<Vec<Call>>,
    writing: tokio::sync::Mutex<()>,
}

impl Meter {
    pub(crate) fn new(store: Arc<Store>) -> Arc<Self> {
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

    pub(crate) async fn record(&self, call: Call) -> Result<(), StoreError> {
        self.store.record_calls(vec![call]).await
    }

    /// Records a call before it returns, or else leaves it with the next commit.
    pub(crate) async fn add_now(self: &Arc<Self>, call: Call) {
        if self.record(call.clone()).await.is_err() {
            self.add(call);
        }
    }

    /// Makes its caller wait while the database is far behind.
    pub(crate) async fn wait_if_behind(&self) {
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
