//! A lock that owners get in turn.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use damda_core::scheduling;
use tokio::sync::oneshot;

use super::FairQueue;

#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_taken: bool,
    waiting: FairQueue<oneshot::Sender<Permit>>,
}

/// Dropping it lets the next one in.
pub(crate) struct Permit(Option<Gate>);

impl Gate {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn enter(&self) -> Permit {
        let (grant, granted) = oneshot::channel();
        {
            let mut state = self.state();
            if !std::mem::replace(&mut state.is_taken, true) {
                return Permit(Some(self.clone()));
            }
            state.waiting.push(scheduling::current_owner(), grant);
        }
        granted.await.expect("a waiter leaves the queue only with a permit")
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Some(gate) = self.0.take() else { return };
        loop {
            let mut state = gate.state();
            let Some(next) = state.waiting.pop() else {
                state.is_taken = false;
                return;
            };
            drop(state);
            match next.send(Permit(Some(gate.clone()))) {
                Ok(()) => return,
                Err(mut unwanted) => drop(unwanted.0.take()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_waiter_that_has_left_blocks_nobody() {
        let gate = Gate::default();
        let first = gate.enter().await;
        assert!(tokio::time::timeout(Duration::ZERO, gate.enter()).await.is_err());
        let mut granted_but_gone = Box::pin(gate.enter());
        assert!(tokio::time::timeout(Duration::ZERO, &mut granted_but_gone).await.is_err());
        drop(first);
        assert!(gate.state().is_taken);
        drop(granted_but_gone);
        assert!(!gate.state().is_taken);
    }
}
