//! Serves stored originals, never as anything that a browser would run.

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_RANGE, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use damda_core::{ContentHash, MediaRef, OwnerId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tower_http::services::ServeFile;
use utoipa::IntoParams;

use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{Path, Query};
use crate::json::Json;
use crate::links::MediaLink;
use crate::state::App;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Signed {
    /// From a link; it takes the place of a key.
    token: Option<String>,
}

/// Download an original, or a range of it
#[utoipa::path(get, path = "/api/media/{hash}", tag = "Conversations",
    params(("hash" = String, Path, description = "The SHA-256 of its bytes."), Signed, EndUser),
    security(("key" = []), ()),
    responses(
        (status = 200, description = "The file", content(("*/*"))),
        (status = 206, description = "The range", content(("*/*"))),
    ),
)]
pub(crate) async fn download(
    State(app): State<App>,
    Path(hash): Path<String>,
    Query(Signed { token }): Query<Signed>,
    request: Request,
) -> Result<Response> {
    let (mut parts, _) = request.into_parts();
    let hash = ContentHash::try_from(hash).ok();
    let owner = match token {
        Some(token) => {
            let invalid = |message| ApiError::new(StatusCode::FORBIDDEN, "invalid_link", message);
            let verified = hash.and_then(|hash| app.links.verify(&token, hash));
            let (owner, issued_at) = verified.ok_or_else(|| {
                invalid(
                    "the link has expired or was changed; list the messages again for a new one",
                )
            })?;
            if app.engine.keys().is_revoked(&owner, issued_at).await? {
                return Err(invalid("the key that this link was given to has been revoked"));
            }
            Some(owner)
        }
        None => {
            let caller = Caller::from_request_parts(&mut parts, &app).await?;
            app.engine.find_owner(&caller.owner).await?
        }
    };
    let missing = || ApiError::not_found("file");
    let (owner, hash) = owner.zip(hash).ok_or_else(missing)?;
    let media = app.engine.attachments().find(&owner, hash).await?.ok_or_else(missing)?;
    serve_original(&app, &owner, &media, parts).await
}

/// Get a new link to an original
#[utoipa::path(get, path = "/api/media/{hash}/link", tag = "Conversations",
    params(("hash" = String, Path, description = "The SHA-256 of its bytes."), EndUser),
    responses((status = 200, description = "The link", body = MediaLink)),
)]
pub(crate) async fn renew_link(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Path(hash): Path<String>,
) -> Result<Json<MediaLink>> {
    let missing = || ApiError::not_found("file");
    let owner = app.engine.find_owner(&caller.owner).await?;
    let (owner, hash) = owner.zip(ContentHash::try_from(hash).ok()).ok_or_else(missing)?;
    let media = app.engine.attachments().find(&owner, hash).await?.ok_or_else(missing)?;
    Ok(Json(app.link(&app.base_url(&headers), &owner, &media)))
}

pub(crate) async fn serve_original(
    app: &App,
    owner: &OwnerId,
    media: &MediaRef,
    parts: Parts,
) -> Result<Response> {
    let mut file = ServeFile::new(app.engine.attachments().path(owner, media.hash).await?);
    let served = file.try_call(Request::from_parts(parts, Body::empty())).await?;
    match served.status() {
        StatusCode::NOT_FOUND => return Err(ApiError::not_found("file")),
        status if status.is_client_error() => {
            let range =
                served.headers().get(CONTENT_RANGE).map(|range| [(CONTENT_RANGE, range.clone())]);
            let message =
                format!("the range or condition does not suit this file of {} bytes", media.bytes);
            return Ok((range, ApiError::new(status, "invalid_range", message)).into_response());
        }
        _ => {}
    }

    // The type is the detected one. Of those, only SVG, HTML and mail can run scripts.
    let (mime, disposition) = match media.mime.split_once('/') {
        Some(("image", "svg+xml") | ("text", "html") | ("message", _)) => {
            ("application/octet-stream", "attachment")
        }
        Some(("image" | "audio" | "video", _)) => (&*media.mime, "inline"),
        _ => (&*media.mime, "attachment"),
    };
    let disposition =
        format!("{disposition}; filename*=UTF-8''{}", utf8_percent_encode(&media.name, RESERVED));
    let headers = [
        (CONTENT_TYPE, mime),
        (CONTENT_DISPOSITION, &disposition),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; media-src 'self'; sandbox"),
        (CACHE_CONTROL, "private, no-cache"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    Ok((headers, served.map(Body::new)).into_response())
}
