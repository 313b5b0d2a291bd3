//! The administrator's routes: checks, channels, pairing codes and keys.

use axum::extract::State;
use axum::http::StatusCode;
use damda_bot::ChannelState;
use damda_store::{Key, Pairing};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::List;
use crate::access::{KEY_TRUSTED_FOR, check_key_name, new_key};
use crate::body::Received;
use crate::caller::Administrator;
use crate::error::{ApiError, Result};
use crate::extract::{self, Path};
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

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
pub(crate) struct KeyRow {
    name: String,
    #[schema(format = DateTime)]
    created_at: String,
    #[schema(format = DateTime)]
    revoked_at: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyName {
    name: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct NewKey {
    /// It is shown only this once.
    key: String,
}

fn whole<T>(rows: impl IntoIterator<Item = T>) -> Json<List<T>> {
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
    let _slot = app.turn_slot(&None).await?;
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

/// List the keys
#[utoipa::path(get, path = "/api/admin/keys", tag = "Administration", responses(
    (status = 200, description = "Each name's latest key", body = List<KeyRow>),
))]
pub(crate) async fn list_keys(
    State(app): State<App>,
    _: Administrator,
) -> Result<Json<List<KeyRow>>> {
    let row = |Key { name, created_at, revoked_at }| KeyRow {
        name,
        created_at: created_at.to_string(),
        revoked_at: revoked_at.map(|time| time.to_string()),
    };
    Ok(whole(app.engine.keys().list().await?.into_iter().map(row)))
}

/// Make a key
#[utoipa::path(post, path = "/api/admin/keys", tag = "Administration", request_body = KeyName, responses(
    (status = 201, description = "The key", body = NewKey),
))]
pub(crate) async fn create_key(
    State(app): State<App>,
    _: Administrator,
    Received { value: KeyName { name }, .. }: Received<KeyName>,
) -> Result<(StatusCode, Json<NewKey>)> {
    let name = extract::name("name", &name)?;
    let key = new_key();
    check_key_name(&name).map_err(|problem| ApiError::invalid("name", problem))?;
    match app.engine.keys().add(&name, &key).await? {
        true => Ok((StatusCode::CREATED, Json(NewKey { key }))),
        false => Err(ApiError::new(
            StatusCode::CONFLICT,
            "name_taken",
            "that name has a key; revoke it first",
        )),
    }
}

/// Revoke a key; its name keeps its memory
#[utoipa::path(delete, path = "/api/admin/keys/{name}", tag = "Administration", params(("name" = String, Path)), responses(
    (status = 204, description = "No server takes it any longer"),
))]
pub(crate) async fn revoke_key(
    State(app): State<App>,
    _: Administrator,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    if !app.engine.keys().revoke(&name).await? {
        return Err(ApiError::not_found("key"));
    }
    tokio::time::sleep(KEY_TRUSTED_FOR).await;
    Ok(StatusCode::NO_CONTENT)
}
