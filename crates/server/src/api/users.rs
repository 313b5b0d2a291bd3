//! The end users of a key: listing, exporting and erasing them.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use damda_store::{OwnerName, OwnerTotals};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Paging;
use super::{LONGEST_PAGE, List, USUAL_PAGE, export};
use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::state::App;

#[derive(Serialize, ToSchema)]
#[schema(as = User)]
pub(crate) struct UserRow {
    user: String,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    /// When their latest conversation was used.
    #[schema(value_type = Option<String>, format = DateTime)]
    updated_at: Option<Timestamp>,
    conversations: u64,
    /// The size of their messages and files.
    bytes: u64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfKey {
    /// For the administrator: the name of the key whose end users are meant.
    key: Option<String>,
}

impl OfKey {
    async fn resolve(self, app: &App, caller: Caller) -> Result<Option<String>> {
        match (caller.owner.key, self.key) {
            (own, None) => Ok(own),
            (Some(_), Some(_)) => {
                let message = "only the administrator may name a key";
                Err(ApiError::new(StatusCode::FORBIDDEN, "administrator_only", message))
            }
            (None, Some(name)) => {
                let key = app.engine.keys().list().await?.into_iter().find(|key| key.name == name);
                key.map(|key| Some(key.name)).ok_or_else(|| ApiError::not_found("key"))
            }
        }
    }

    async fn owner(self, app: &App, caller: Caller, user: &str) -> Result<OwnerName> {
        let user = Some(extract::name("user", user)?);
        let owner = OwnerName { key: self.resolve(app, caller).await?, user };
        app.engine
            .find_owner(&owner)
            .await?
            .map(|_| owner)
            .ok_or_else(|| ApiError::not_found("user"))
    }
}

/// List the key's end users, in order of name
#[utoipa::path(get, path = "/api/users", tag = "Users", params(Paging, OfKey), responses(
    (status = 200, description = "A page of them", body = List<UserRow>),
))]
pub(crate) async fn list_users(
    State(app): State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
    Query(of): Query<OfKey>,
) -> Result<Json<List<UserRow>>> {
    let limit = extract::count("limit", paging.limit, USUAL_PAGE, LONGEST_PAGE)?;
    let key = of.resolve(&app, caller).await?;
    let after = paging.after.unwrap_or_default();
    let found = app.engine.conversations().end_users(key.as_deref(), &after, limit + 1).await?;
    let name = |owner: &OwnerTotals| owner.name.user.clone().unwrap_or_default();
    let row = |owner: OwnerTotals| {
        let OwnerTotals { created_at, updated_at, conversations, bytes, .. } = owner;
        UserRow { user: name(&owner), created_at, updated_at, conversations, bytes }
    };
    Ok(Json(List::page(found, limit, name, row)))
}

/// Export all of an end user's conversations with their files, one message a line
#[utoipa::path(get, path = "/api/users/{user}/export", tag = "Users", params(("user" = String, Path), OfKey), responses(
    (status = 200, description = "JSON Lines", content(("application/x-ndjson"))),
))]
pub(crate) async fn export_user(
    State(app): State<App>,
    caller: Caller,
    Path(user): Path<String>,
    Query(of): Query<OfKey>,
) -> Result<impl IntoResponse> {
    let owner = of.owner(&app, caller, &user).await?;
    let listed = app.engine.conversations().list(&owner, None, u32::MAX).await?;
    Ok(export::as_lines(app, listed.into_iter().rev().map(|it| it.conversation).collect()))
}

/// Erase an end user's conversations, files and profile, and take their name off their usage
#[utoipa::path(delete, path = "/api/users/{user}", tag = "Users", params(("user" = String, Path), OfKey), responses(
    (status = 204, description = "Nothing of them is left"),
))]
pub(crate) async fn erase_user(
    State(app): State<App>,
    caller: Caller,
    Path(user): Path<String>,
    Query(of): Query<OfKey>,
) -> Result<StatusCode> {
    let owner = of.owner(&app, caller, &user).await?;
    // In a task, so that a client that leaves does not stop it halfway.
    let tasks = app.tasks.clone();
    let erasing =
        tasks.spawn(async move { app.engine.conversations().erase_end_user(&owner).await });
    erasing.await.map_err(ApiError::internal)??;
    Ok(StatusCode::NO_CONTENT)
}
