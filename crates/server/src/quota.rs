//! Holds each key to its rations, and all of them to the turns that may run at once.

use std::time::Duration;

use damda_core::Usage;
use damda_engine::Exceeded;
use damda_store::Spender;
use tokio::sync::OwnedSemaphorePermit;

use crate::Server;
use crate::error::{ApiError, Result};

fn within(code: &'static str, exceeded: Option<Exceeded>) -> Result<()> {
    let Some(Exceeded { limit, wait }) = exceeded else { return Ok(()) };
    Err(ApiError::too_many(code, format!("this key has reached its {limit}"), wait))
}

impl Server {
    pub(crate) async fn count_request(&self, key: &Option<String>) -> Result<()> {
        within("rate_limit_exceeded", self.quotas.count_request(&Spender::Key(key.clone())).await)
    }

    /// The right to use a model, until it is dropped.
    pub(crate) async fn turn_slot(&self, key: &Option<String>) -> Result<OwnedSemaphorePermit> {
        let slot = self.turn_slots.clone().try_acquire_owned().map_err(|_| {
            let message = "the server is answering all that it can (limits.max_concurrent_turns)";
            ApiError::too_many("server_busy", message, Duration::from_secs(1))
        })?;
        within("daily_limit_exceeded", self.quotas.check_today(&Spender::Key(key.clone())).await?)?;
        Ok(slot)
    }

    /// Counts a call that has been answered.
    pub(crate) async fn spend(
        &self,
        key: &Option<String>,
        model: &str,
        usage: Usage,
        cost_usd: Option<f64>,
    ) {
        self.metrics.count_tokens(model, usage, cost_usd);
        self.quotas.spend(&Spender::Key(key.clone()), usage, cost_usd).await;
    }
}
