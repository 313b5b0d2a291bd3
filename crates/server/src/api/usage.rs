//! Tokens and cost.

use axum::extract::State;
use damda_engine::Spent;
use damda_store::{OwnerName, Spender};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::App;
use crate::access::{Caller, EndUser};
use crate::error::Result;
use crate::extract::{self, Json, Query};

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
    let days = extract::count("days", period.days, 30, 3660)? as u16;
    let spender = match caller.owner {
        OwnerName { key: None, user: None } => Spender::Everyone,
        OwnerName { key, user: None } => Spender::Key(key),
        owner => Spender::Owner(owner),
    };
    Ok(Json(Spending { data: app.quotas.spending(spender, days, &app.engine.timezone).await? }))
}
