//! `/webhooks/CHANNEL`, for networks that call Damda. The channel's adapter checks who is calling.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{
    ACCEPT_RANGES, CONTENT_RANGE, CONTENT_TYPE, RANGE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use damda_bot::PublicFile;
use damda_core::channel::{ChannelFault, Webhook};
use tokio::sync::Semaphore;

use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::state::App;

/// WhatsApp sends up to 3 MB.
const MAX_BYTES: usize = 4_000_000;
const READ_WITHIN: Duration = Duration::from_secs(10);
/// A body is read before its sender is known, so large ones take turns.
static LARGE_BODIES: Semaphore = Semaphore::const_new(16);
const SMALL_BYTES: u64 = 64 << 10;

pub(crate) async fn receive(
    State(app): State<App>,
    Path(channel): Path<String>,
    request: Request,
) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let reading = async {
        let _turn = match http_body::Body::size_hint(&body).upper() {
            Some(..=SMALL_BYTES) => None,
            _ => Some(LARGE_BODIES.acquire().await),
        };
        axum::body::to_bytes(body, MAX_BYTES).await
    };
    let body = tokio::time::timeout(READ_WITHIN, reading)
        .await
        .map_err(|_| crate::body::stalled(READ_WITHIN))?
        .map_err(|_| {
            let problem =
                format!("a webhook's body must arrive whole, in at most {MAX_BYTES} bytes");
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", problem)
        })?;
    let headers = parts
        .headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let call = Webhook {
        query: parts.uri.query().unwrap_or_default(),
        headers: &headers.collect::<Vec<_>>(),
        body: (parts.method == Method::POST).then_some(&body[..]),
    };
    let missing = || ApiError::not_found("channel open on this server");
    let bot = app.bot().ok_or_else(missing)?;
    if call.body.is_none()
        && let Some(file) =
            bot.public_file(&channel, call.query).await.map_err(ApiError::unavailable)?
    {
        return Ok(ranged(file, &parts.headers));
    }
    let answer = bot.webhook(&channel, call).await.ok_or_else(missing)?.map_err(|error| {
        let (status, code) = match error.kind {
            ChannelFault::Unauthorized => (StatusCode::FORBIDDEN, "forged_webhook"),
            ChannelFault::Rejected => (StatusCode::BAD_REQUEST, "invalid_webhook"),
            // The network sends it again.
            _ => return ApiError::unavailable(error),
        };
        ApiError::new(status, code, error)
    })?;
    Ok(([(X_CONTENT_TYPE_OPTIONS, "nosniff")], answer).into_response())
}

/// Phones play a video only from a server that gives parts of it.
fn ranged(PublicFile { mime, data }: PublicFile, request: &HeaderMap) -> Response {
    let headers =
        [(CONTENT_TYPE, &*mime), (ACCEPT_RANGES, "bytes"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    let asked = request.get(RANGE).and_then(|range| range.to_str().ok());
    let ranges = asked.and_then(|asked| {
        http_range_header::parse_range_header(asked).ok()?.validate(data.len() as u64).ok()
    });
    let Some([range]) = ranges.as_deref() else { return (headers, data).into_response() };
    let (first, last) = (*range.start() as usize, *range.end() as usize);
    let place = [(CONTENT_RANGE, format!("bytes {first}-{last}/{}", data.len()))];
    (StatusCode::PARTIAL_CONTENT, headers, place, data.slice(first..=last)).into_response()
}
