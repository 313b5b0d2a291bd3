//! What load balancers and monitors ask.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use damda_store::StoreError;
use serde::Serialize;
use utoipa::ToSchema;

use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::state::App;

const READY_WITHIN: Duration = Duration::from_secs(2);

#[derive(Serialize, ToSchema)]
pub(crate) struct Health {
    status: &'static str,
}

/// Each backend is `ok`, `full` or `down`. The causes are for `damda doctor memory`, since this needs no key.
#[derive(Serialize, ToSchema)]
pub(crate) struct Readiness {
    /// `ok`, or `degraded` while turns go on without the cache or without files.
    status: &'static str,
    database: &'static str,
    cache: &'static str,
    media: &'static str,
}

/// Whether the process runs
#[utoipa::path(get, path = "/healthz", tag = "Operation", security(()), responses(
    (status = 200, description = "It runs", body = Health),
))]
pub(crate) async fn live() -> Json<Health> {
    Json(Health { status: "ok" })
}

async fn state<T>(probe: impl Future<Output = Result<T, StoreError>>) -> &'static str {
    match tokio::time::timeout(READY_WITHIN, probe).await {
        Ok(Ok(_)) => "ok",
        Ok(Err(StoreError::Full)) => "full",
        _ => "down",
    }
}

/// Whether it takes turns
#[utoipa::path(get, path = "/readyz", tag = "Operation", security(()), responses(
    (status = 200, description = "The database answers and has room, and the server is not stopping", body = Readiness),
))]
pub(crate) async fn ready(State(app): State<App>) -> Result<Json<Readiness>> {
    let engine = &app.engine;
    let (database, cache, media) = tokio::join!(
        state(engine.check_database()),
        state(engine.check_cache()),
        state(engine.check_files())
    );
    let problem = match database {
        _ if app.closing.is_cancelled() => "the server is stopping".into(),
        "ok" => {
            let status = if [cache, media] == ["ok"; 2] { "ok" } else { "degraded" };
            return Ok(Json(Readiness { status, database, cache, media }));
        }
        "full" => "the database's disk is full".into(),
        _ => {
            format!("the database does not answer; the cache is {cache}, and the media are {media}")
        }
    };
    Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", problem))
}

/// Counts for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "Operation", responses(
    (status = 200, description = "The counts", body = String, content_type = "application/openmetrics-text"),
))]
pub(crate) async fn metrics(State(app): State<App>, _: Caller) -> Result<impl IntoResponse> {
    // The other counts matter most while the database is down, so the last backlog then stands.
    if app.metrics.is_backlog_due()
        && let Ok(Ok(pending)) =
            tokio::time::timeout(READY_WITHIN, app.engine.maintenance().pending()).await
    {
        app.metrics.set_backlog(pending);
    }
    let page = app.metrics.page(app.running_turns(), app.body_budget.in_flight())?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page))
}
