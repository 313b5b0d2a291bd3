//! The administrator's routes for keys and their limits.

use std::num::{NonZeroU32, NonZeroU64};

use axum::extract::State;
use axum::http::StatusCode;
use damda_store::{Key, KeySettings, QuotaLimits, Remembers};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::List;
use super::admin::whole;
use crate::access::{KEY_TRUSTED_FOR, check_key_name, new_key};
use crate::body::Received;
use crate::caller::Administrator;
use crate::error::{ApiError, Result};
use crate::extract::{self, Path};
use crate::json::Json;
use crate::state::App;

/// What is absent or null is not limited, unless `[limits]` limits a key.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limits {
    #[schema(value_type = Option<u32>, minimum = 1)]
    requests_per_minute: Option<NonZeroU32>,
    #[schema(value_type = Option<u64>, minimum = 1)]
    daily_tokens: Option<NonZeroU64>,
    daily_cost_usd: Option<f64>,
}

impl From<QuotaLimits> for Limits {
    fn from(
        QuotaLimits { requests_per_minute, daily_tokens, daily_cost_usd }: QuotaLimits,
    ) -> Self {
        Self { requests_per_minute, daily_tokens, daily_cost_usd }
    }
}

impl From<Limits> for QuotaLimits {
    fn from(Limits { requests_per_minute, daily_tokens, daily_cost_usd }: Limits) -> Self {
        Self { requests_per_minute, daily_tokens, daily_cost_usd }
    }
}

/// Each that is given replaces all three limits of its kind.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LimitChanges {
    /// For all use of the key together.
    limits: Option<Limits>,
    /// For each of its end users.
    user_limits: Option<Limits>,
}

impl LimitChanges {
    fn checked(self) -> Result<Self> {
        for (param, limits) in [("limits", self.limits), ("user_limits", self.user_limits)] {
            if limits.and_then(|limits| limits.daily_cost_usd).is_some_and(|cost| cost <= 0.0) {
                return Err(ApiError::invalid(
                    format!("{param}.daily_cost_usd"),
                    "it must be above 0",
                ));
            }
        }
        Ok(self)
    }

    fn apply(self, key: &mut KeySettings) {
        key.limits = self.limits.map_or(key.limits, Into::into);
        key.user_limits = self.user_limits.map_or(key.user_limits, Into::into);
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
pub(crate) struct KeyRow {
    name: String,
    #[schema(format = DateTime)]
    created_at: String,
    #[schema(format = DateTime)]
    revoked_at: Option<String>,
    limits: Limits,
    user_limits: Limits,
    /// `nothing`, `conversations` or `one_person`.
    #[schema(value_type = String)]
    remembers: Remembers,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyName {
    name: String,
    /// Whether it keeps the conversations of requests that name none.
    remember: Option<bool>,
    /// The same, and all its requests without an end user are one person's.
    personal: Option<bool>,
    /// For all use of the key together.
    limits: Option<Limits>,
    /// For each of its end users.
    user_limits: Option<Limits>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct NewKey {
    /// It is shown only this once.
    key: String,
}

/// List the keys
#[utoipa::path(get, path = "/api/admin/keys", tag = "Administration", responses(
    (status = 200, description = "Each name's latest key", body = List<KeyRow>),
))]
pub(crate) async fn list_keys(
    State(app): State<App>,
    _: Administrator,
) -> Result<Json<List<KeyRow>>> {
    let row = |Key { name, created_at, revoked_at, settings }| KeyRow {
        limits: settings.limits.into(),
        user_limits: settings.user_limits.into(),
        remembers: settings.remembers,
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
    Received { value: KeyName { name, remember, personal, limits, user_limits }, .. }: Received<
        KeyName,
    >,
) -> Result<(StatusCode, Json<NewKey>)> {
    let name = extract::name("name", &name)?;
    let key = new_key();
    check_key_name(&name).map_err(|problem| ApiError::invalid("name", problem))?;
    let change = LimitChanges { limits, user_limits }.checked()?;
    if !app.engine.keys().add(&name, &key).await? {
        let message = "that name has a key; revoke it first";
        return Err(ApiError::new(StatusCode::CONFLICT, "name_taken", message));
    }
    let remembers = match (personal, remember) {
        (Some(true), _) => Remembers::OnePerson,
        (_, Some(true)) => Remembers::Conversations,
        _ => Remembers::Nothing,
    };
    let set = |settings: &mut KeySettings| {
        settings.remembers = remembers;
        change.apply(settings);
    };
    app.engine.keys().change_settings(&name, set).await?;
    Ok((StatusCode::CREATED, Json(NewKey { key })))
}

/// Change a key's limits
#[utoipa::path(patch, path = "/api/admin/keys/{name}", tag = "Administration", params(("name" = String, Path)), request_body = LimitChanges, responses(
    (status = 204, description = "Every server keeps them"),
))]
pub(crate) async fn limit_key(
    State(app): State<App>,
    _: Administrator,
    Path(name): Path<String>,
    Received { value: change, .. }: Received<LimitChanges>,
) -> Result<StatusCode> {
    let change = change.checked()?;
    let changed = app.engine.keys().change_settings(&name, |limits| change.apply(limits)).await?;
    changed.ok_or_else(|| ApiError::not_found("key"))?;
    tokio::time::sleep(KEY_TRUSTED_FOR).await;
    Ok(StatusCode::NO_CONTENT)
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
