//! Gives each request an id, a line in the log and a count in the metrics.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;

use crate::App;
use crate::error::{ApiError, Logged, Result};

const REQUEST_ID: &str = "x-request-id";
/// As proxies record a client that left before its answer.
const CLIENT_LEFT: u16 = 499;

/// What is known of a request apart from its content.
pub(crate) struct Visit {
    pub(crate) id: String,
    pub(crate) peer: IpAddr,
    /// The key's name, once it is checked.
    pub(crate) key: OnceLock<String>,
}

impl Visit {
    /// A proxy's id for the request is kept, if it is plain.
    pub(crate) fn new(peer: IpAddr, headers: &HeaderMap) -> Arc<Self> {
        let is_plain = |id: &&str| {
            (1..=64).contains(&id.len())
                && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let given = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
        let id = given.map_or_else(|| uuid::Uuid::now_v7().to_string(), str::to_owned);
        Arc::new(Self { id, peer, key: OnceLock::new() })
    }

    pub(crate) fn of(parts: &Parts) -> Result<Arc<Self>> {
        parts.extensions.get().cloned().ok_or_else(|| ApiError::internal("a request has no id"))
    }
}

/// Is written when it is dropped, so that a request whose client left has one too.
struct Line {
    app: App,
    visit: Arc<Visit>,
    method: Method,
    /// The pattern, since a path holds people's names for things.
    route: Option<MatchedPath>,
    began: Instant,
    status: u16,
    error: Option<Logged>,
}

impl Drop for Line {
    fn drop(&mut self) {
        let (route, took) =
            (self.route.as_ref().map_or("other", MatchedPath::as_str), self.began.elapsed());
        self.app.metrics.count_request(route, self.status, took);
        if self.status == 200 && ["/healthz", "/readyz"].contains(&route) {
            return;
        }
        tracing::info!(
            request_id = self.visit.id,
            method = self.method.as_str(),
            route,
            status = self.status,
            ms = took.as_micros() as f64 / 1000.0,
            peer = %self.visit.peer,
            key = self.visit.key.get(),
            code = self.error.as_ref().map(|error| error.code),
            cause = self.error.as_ref().and_then(|error| error.cause.as_deref()),
            "request"
        );
    }
}

pub(crate) async fn observe(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let mut line = Line {
        app,
        visit: Visit::of(&parts)?,
        method: parts.method.clone(),
        route: parts.extensions.get().cloned(),
        began: Instant::now(),
        status: CLIENT_LEFT,
        error: None,
    };
    let mut response = next.run(Request::from_parts(parts, body)).await;
    (line.status, line.error) = (response.status().as_u16(), response.extensions_mut().remove());
    if let Ok(id) = HeaderValue::try_from(&line.visit.id) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    Ok(response)
}
