//! Gives each request an id, a line in the log and a count in the metrics.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;

use crate::error::{Logged, Result};
use crate::request_context::{REQUEST_ID, RequestContext};
use crate::state::App;

/// As proxies record a client that left before its answer.
const CLIENT_LEFT: u16 = 499;

/// It is written when it is dropped, so that a request whose client left has one too.
struct LogLine {
    app: App,
    context: Arc<RequestContext>,
    method: Method,
    /// The pattern, since a path holds people's names for things.
    route: Option<MatchedPath>,
    began: Instant,
    status: u16,
    error: Option<Logged>,
}

impl Drop for LogLine {
    fn drop(&mut self) {
        let route = self.route.as_ref().map_or("other", MatchedPath::as_str);
        let took = self.began.elapsed();
        self.app.metrics.count_request(route, self.status, took);
        if self.status == 200 && ["/healthz", "/readyz"].contains(&route) {
            return;
        }
        tracing::info!(
            request_id = self.context.id,
            method = self.method.as_str(),
            route,
            status = self.status,
            ms = took.as_micros() as f64 / 1000.0,
            peer = %self.context.peer,
            key = self.context.key.get(),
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
    let mut line = LogLine {
        app,
        context: RequestContext::of(&parts)?,
        method: parts.method.clone(),
        route: parts.extensions.get().cloned(),
        began: Instant::now(),
        status: CLIENT_LEFT,
        error: None,
    };
    let mut response = next.run(Request::from_parts(parts, body)).await;
    line.status = response.status().as_u16();
    line.error = response.extensions_mut().remove();
    if let Ok(id) = HeaderValue::try_from(&line.context.id) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    Ok(response)
}
