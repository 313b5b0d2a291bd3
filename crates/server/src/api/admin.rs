//! The administrator's routes: checks, channels and pairing codes.

use axum::extract::State;
use axum::http::StatusCode;
use damda_bot::ChannelState;
use damda_store::{OwnerName, Pairing};
use serde::Serialize;
use utoipa::ToSchema;

use super::List;
use crate::caller::Administrator;
use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::json::Json;
use crate::operator::Check;
use crate::state::App;

const MAX_FAILURES_SHOWN: usize = 50;

#[derive(Serialize, ToSchema)]
pub(crate) struct Channel {
    name: String,
    /// `running`, `down`, `standby` (another server holds it) or `misconfigured`.
    state: &'static str,
    /// Why it is not running.
    detail: Option<String>,
    /// The latest 50 replies that were given up, newest first.
    failed: Vec<FailedReply>,
}

#[derive(Serialize, ToSchema)]
struct FailedReply {
    chat: String,
    cause: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Pairing)]
pub(crate) struct PairingRow {
    account: String,
    name: String,
    code: String,
    #[schema(format = DateTime)]
    expires_at: String,
}

pub(super) fn whole<T>(rows: impl IntoIterator<Item = T>) -> Json<List<T>> {
    Json(List { data: rows.into_iter().collect(), next: None })
}

/// Run the doctor's checks, which make a short call to each chat model
#[utoipa::path(post, path = "/api/admin/checks", tag = "Administration", responses(
    (status = 200, description = "The checks", body = List<Check>),
))]
pub(crate) async fn run_checks(
    State(app): State<App>,
    _: Administrator,
) -> Result<Json<List<Check>>> {
    let _slot = app.turn_slot(&OwnerName::default()).await?;
    Ok(whole(app.operator.checks().await.map_err(ApiError::internal)?))
}

/// List the channels, with their state and failed deliveries
#[utoipa::path(get, path = "/api/admin/channels", tag = "Administration", responses(
    (status = 200, description = "The channels", body = List<Channel>),
))]
pub(crate) async fn list_channels(
    State(app): State<App>,
    _: Administrator,
) -> Result<Json<List<Channel>>> {
    let mut channels = Vec::new();
    for (name, problem) in app.operator.channels() {
        let (state, detail) = match app.bot().map(|bot| bot.state(&name)) {
            _ if problem.is_some() => ("misconfigured", problem),
            Some(ChannelState::Running) => ("running", None),
            Some(ChannelState::Down(cause)) => ("down", Some(cause)),
            _ => ("standby", None),
        };
        let failed = match app.bot() {
            Some(bot) => bot.failed_replies(&name).await?,
            None => Vec::new(),
        };
        let failed = failed.into_iter().take(MAX_FAILURES_SHOWN);
        let failed = failed.map(|(chat, cause)| FailedReply { chat, cause }).collect();
        channels.push(Channel { name, state, detail, failed });
    }
    Ok(whole(channels))
}

/// List the pairing codes that are waiting
#[utoipa::path(get, path = "/api/admin/pairings", tag = "Administration", responses(
    (status = 200, description = "The codes", body = List<PairingRow>),
))]
pub(crate) async fn list_pairings(
    State(app): State<App>,
    _: Administrator,
) -> Result<Json<List<PairingRow>>> {
    let row = |Pairing { account, name, code, expires_at, .. }| PairingRow {
        account,
        name,
        code,
        expires_at: expires_at.to_string(),
    };
    Ok(whole(app.engine.people().pairings().await?.into_iter().map(row)))
}

/// Let in the person or group that has a code
#[utoipa::path(post, path = "/api/admin/pairings/{code}", tag = "Administration", params(("code" = String, Path)), responses(
    (status = 204, description = "They may talk"),
))]
pub(crate) async fn approve(
    State(app): State<App>,
    _: Administrator,
    Path(code): Path<String>,
) -> Result<StatusCode> {
    app.engine
        .people()
        .approve(&code)
        .await?
        .ok_or_else(|| ApiError::not_found("code; it may have expired"))?;
    Ok(StatusCode::NO_CONTENT)
}
