//! Which of several servers listens and answers on a channel: the one that has its lease.

use std::sync::Arc;
use std::time::Duration;

use damda_core::TurnId;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::Desk;

/// How long a channel stays silent after its holder dies.
const LEASE: Duration = Duration::from_secs(10);
/// A holder stops this long before another may begin, so that a send on its way can end.
const MARGIN: Duration = Duration::from_secs(2);
const ASK_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Tenure {
    holder: TurnId,
    /// `None` where the database is one machine's, and a lock on a file has chosen the process.
    until: Option<watch::Sender<Instant>>,
}

impl Tenure {
    pub(super) fn new(is_shared: bool) -> Self {
        Self {
            holder: TurnId::generate(),
            until: is_shared.then(|| watch::Sender::new(Instant::now())),
        }
    }

    /// By this process's own clock, which goes on while the process is paused.
    pub(super) fn holds(&self) -> bool {
        self.until.as_ref().is_none_or(|until| Instant::now() < *until.borrow())
    }

    pub(super) async fn begins(&self) {
        if let Some(until) = &self.until {
            let _ = until.subscribe().wait_for(|until| Instant::now() < *until).await;
        }
    }

    pub(super) async fn ends(&self) {
        let Some(until) = &self.until else { return std::future::pending().await };
        let mut changes = until.subscribe();
        while self.holds() {
            let end = *changes.borrow_and_update();
            let _ = timeout_at(end, changes.changed()).await;
        }
    }
}

impl Desk {
    /// Takes the lease when it is free, and keeps it while running turns finish.
    pub(super) async fn keep_lease(self: Arc<Self>) {
        let Tenure { holder, until: Some(until) } = &self.tenure else { return };
        let (office, store) = (&self.office, &self.office.engine.store);
        while !office.aborting.is_cancelled()
            && (self.tenure.holds() || !office.closing.is_cancelled())
        {
            let (asked, held) = (Instant::now(), self.tenure.holds());
            // Without an answer, the lease runs out by itself.
            if let Ok(is_held) = store.hold_channel(&self.name, holder.as_str(), LEASE).await {
                until.send_replace(if is_held { asked + LEASE - MARGIN } else { asked });
                if is_held && !held {
                    tracing::info!(channel = self.name, "this server holds a channel");
                }
            }
            sleep(ASK_EVERY).await;
        }
    }

    /// Lets the next server begin at once.
    pub(super) async fn give_up_lease(&self) {
        if let Tenure { holder, until: Some(until) } = &self.tenure
            && until.send_replace(Instant::now()) > Instant::now()
        {
            let _ = self
                .office
                .engine
                .store
                .hold_channel(&self.name, holder.as_str(), Duration::ZERO)
                .await;
        }
    }
}
