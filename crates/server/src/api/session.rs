//! Who is calling, and the one-time links that let the administrator into the web page.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use damda_engine::Language;
use damda_store::StoreError;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{SESSION, bearer, random_bytes};
use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::request_context::RequestContext;
use crate::settings::Limits;
use crate::state::{App, Server};

const LINK: &str = "damda-link-";
const LINK_LASTS: SignedDuration = SignedDuration::from_hours(1);
const SESSION_LASTS: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Serialize, ToSchema)]
pub(crate) struct Session {
    /// The key's name; null for the administrator.
    key: Option<String>,
    /// The configured `language`.
    language: &'static str,
    /// Whether a turn can `make` an image, and speech.
    makes_images: bool,
    makes_speech: bool,
    /// The most that one request may hold.
    max_body_bytes: u64,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Opened {
    /// It serves as the administrator's key for 30 days.
    token: String,
}

impl Server {
    /// A code that opens one session, within an hour.
    pub async fn one_time_code(&self) -> Result<String, StoreError> {
        self.new_pass(LINK, LINK_LASTS).await
    }

    /// The most that a turn's form may hold. Unless the limit was changed, the administrator's has
    /// room for a long recording.
    pub(crate) fn max_upload_bytes(&self, caller: &Caller) -> u64 {
        let usual = self.limits.max_body_bytes;
        if caller.owner.key.is_some() || usual != Limits::default().max_body_bytes {
            return usual.get();
        }
        let largest = self.engine.attachments().media().administrator_settings().largest_file();
        usual.get().max(largest.saturating_add(1 << 20))
    }

    async fn new_pass(&self, kind: &str, lasts: SignedDuration) -> Result<String, StoreError> {
        let pass = format!("{kind}{}", hex::encode(&random_bytes()[..16]));
        self.engine.keys().add_token(&pass, Timestamp::now() + lasts).await?;
        Ok(pass)
    }
}

/// Say whose key this is, and what the server offers
#[utoipa::path(get, path = "/api/session", tag = "Operation", responses(
    (status = 200, description = "The caller", body = Session),
))]
pub(crate) async fn read_session(State(app): State<App>, caller: Caller) -> Json<Session> {
    let is_korean = app.bot().is_some_and(|bot| bot.language() == Language::Korean);
    Json(Session {
        max_body_bytes: app.max_upload_bytes(&caller),
        key: caller.owner.key,
        language: if is_korean { "ko" } else { "en" },
        makes_images: app.catalog.painter(None).is_ok(),
        makes_speech: app.catalog.speaker(None).is_ok(),
    })
}

/// Trade a one-time link's code, sent as the key, for a session
#[utoipa::path(post, path = "/api/session", tag = "Operation", responses(
    (status = 201, description = "The session", body = Opened),
))]
pub(crate) async fn open_session(
    State(app): State<App>,
    Extension(context): Extension<Arc<RequestContext>>,
    headers: HeaderMap,
) -> Result<(StatusCode, Json<Opened>)> {
    let code = bearer(&headers)?;
    let keys = app.engine.keys();
    // Read first, so that a stranger causes no write.
    if !(code.starts_with(LINK) && keys.has_token(code).await? && keys.take_token(code).await?) {
        app.access.count_failure(context.peer)?;
        let message = "the link has been used or has expired; `damda serve` prints a new one";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "invalid_link", message));
    }
    Ok((StatusCode::CREATED, Json(Opened { token: app.new_pass(SESSION, SESSION_LASTS).await? })))
}

/// End a session; a key is left as it is
#[utoipa::path(delete, path = "/api/session", tag = "Operation", responses(
    (status = 204, description = "It has ended"),
))]
pub(crate) async fn close_session(
    State(app): State<App>,
    _: Caller,
    headers: HeaderMap,
) -> Result<StatusCode> {
    app.engine.keys().take_token(bearer(&headers)?).await?;
    Ok(StatusCode::NO_CONTENT)
}
