//! Holds each key to its limits, and all of them to the turns that may run at once.

use std::time::Duration;

use damda_engine::{Exceeded, Payer};
use damda_store::{OwnerName, Spender};
use tokio::sync::OwnedSemaphorePermit;

use crate::error::{ApiError, Result};
use crate::state::Server;

fn within(code: &'static str, exceeded: Option<Exceeded>) -> Result<()> {
    exceeded.map_or(Ok(()), |exceeded| Err(ApiError::over_limit(code, &exceeded)))
}

impl Server {
    pub(crate) async fn count_request(&self, spender: Spender) -> Result<()> {
        within("rate_limit_exceeded", self.quotas.count_request(&spender).await?)
    }

    /// The right to use a model, until it is dropped. An end user's requests are counted here, since
    /// only a body may name them.
    pub(crate) async fn turn_slot(&self, owner: &OwnerName) -> Result<OwnedSemaphorePermit> {
        if owner.user.is_some() {
            self.count_request(Spender::Owner(owner.clone())).await?;
        }
        let slot = self.turn_slots.clone().try_acquire_owned().map_err(|_| {
            let message = "the server is answering all that it can (limits.max_concurrent_turns)";
            ApiError::too_many("server_busy", message, Duration::from_secs(1))
        })?;
        within("daily_limit_exceeded", self.quotas.check_today(owner).await?)?;
        Ok(slot)
    }

    /// Whom a request's calls to models are put down to.
    pub(crate) async fn payer(&self, owner: &OwnerName) -> Result<Payer> {
        Ok(self.engine.payer(&self.engine.owner(owner).await?, self.quotas.limit_of(owner).await?))
    }
}
