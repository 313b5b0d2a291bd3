//! Tokens and cost.

use axum::extract::State;
use damda_engine::Spent;
use damda_store::{OwnerName, Spender};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::caller::{Caller, EndUser};
use crate::error::Result;
use crate::extract::{self, Query};
use crate::json::Json;
use crate::state::{App, Server};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Period {
    /// Today included; 30 unless given.
    #[param(minimum = 1, maximum = 3660)]
    days: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Spending {
    data: Vec<Spent>,
}

/// Show tokens and cost by day, person and model
///
/// Without `user`, a key sees all of its end users, and the administrator sees every key.
#[utoipa::path(get, path = "/api/usage", tag = "Operation", params(Period, EndUser), responses(
    (status = 200, description = "The oldest day first", body = Spending),
))]
pub(crate) async fn usage(
    State(app): State<App>,
    caller: Caller,
    Query(period): Query<Period>,
) -> Result<Json<Spending>> {
    Ok(Json(Spending { data: app.spent(caller, &period).await? }))
}

impl Period {
    pub(super) fn days(&self) -> Result<u16> {
        Ok(extract::count("days", self.days, 30, 3660)? as u16)
    }
}

impl Server {
    pub(super) async fn spent(&self, caller: Caller, period: &Period) -> Result<Vec<Spent>> {
        let spender = match caller.owner {
            OwnerName { key: None, user: None } => Spender::Everyone,
            OwnerName { key, user: None } => Spender::Key(key),
            owner => Spender::Owner(owner),
        };
        Ok(self.quotas.spending(spender, period.days()?, self.engine.timezone()).await?)
    }
}
