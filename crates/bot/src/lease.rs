//! Which of several servers listens and answers on a channel: the one that has its lease.

use std::sync::Arc;
use std::time::Duration;

use damda_core::TurnId;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use crate::context::BotContext;

/// How long a channel stays silent after its holder dies.
const LEASE: Duration = Duration::from_secs(10);
/// A holder stops this long before another may begin, so that a send on its way can end.
const MARGIN: Duration = Duration::from_secs(2);
const ASK_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct ChannelLease {
    context: Arc<BotContext>,
    channel: String,
    holder: TurnId,
    /// `None` where the database is one machine's, and a lock on a file has chosen the process.
    until: Option<watch::Sender<Instant>>,
}

impl ChannelLease {
    pub(crate) fn new(context: Arc<BotContext>, channel: &str) -> Self {
        let is_shared = context.store.is_shared();
        Self {
            context,
            channel: channel.to_owned(),
            holder: TurnId::generate(),
            until: is_shared.then(|| watch::Sender::new(Instant::now())),
        }
    }

    /// By this process's own clock, which goes on while the process is paused.
    pub(crate) fn is_held(&self) -> bool {
        self.until.as_ref().is_none_or(|until| Instant::now() < *until.borrow())
    }

    pub(crate) async fn acquired(&self) {
        if let Some(until) = &self.until {
            let _ = until.subscribe().wait_for(|until| Instant::now() < *until).await;
        }
    }

    pub(crate) async fn lost(&self) {
        let Some(until) = &self.until else { return std::future::pending().await };
        let mut changes = until.subscribe();
        while self.is_held() {
            let end = *changes.borrow_and_update();
            let _ = timeout_at(end, changes.changed()).await;
        }
    }

    /// Takes the lease when it is free, and keeps it while running turns finish.
    pub(crate) async fn keep(&self) {
        let Self { context, channel, holder, until: Some(until) } = self else { return };
        while !context.aborting.is_cancelled()
            && (self.is_held() || !context.closing.is_cancelled())
        {
            let asked = Instant::now();
            let was_held = self.is_held();
            // Without an answer, the lease runs out by itself.
            if let Ok(is_held) = context.store.hold_channel(channel, holder.as_str(), LEASE).await {
                until.send_replace(if is_held { asked + LEASE - MARGIN } else { asked });
                if is_held && !was_held {
                    tracing::info!(channel, "this server holds a channel");
                }
            }
            sleep(ASK_EVERY).await;
        }
    }

    /// Lets the next server begin at once.
    pub(crate) async fn release(&self) {
        if let Self { context, channel, holder, until: Some(until) } = self
            && until.send_replace(Instant::now()) > Instant::now()
        {
            let _ = context.store.hold_channel(channel, holder.as_str(), Duration::ZERO).await;
        }
    }
}
