//! The web page's own files, from inside the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use rust_embed::Embed;

use crate::state::App;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src 'self' blob: data:; media-src 'self' blob:; manifest-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(Embed)]
#[folder = "page"]
struct Assets;

pub(crate) fn routes() -> Router<App> {
    Assets::iter().fold(Router::new(), |router, name| {
        let (path, mime) = match name.rsplit('.').next() {
            Some("html") => ("/".into(), "text/html; charset=utf-8"),
            Some("css") => (format!("/page/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/page/{name}"), "image/svg+xml"),
            Some("png") => (format!("/page/{name}"), "image/png"),
            Some("webmanifest") => (format!("/page/{name}"), "application/manifest+json"),
            Some("js") => (format!("/page/{name}"), "text/javascript; charset=utf-8"),
            // The rest is for the type checker.
            _ => return router,
        };
        let Some(file) = Assets::get(&name) else { return router };
        let tag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..8]));
        let content = file.data;
        let serve = async move |request: HeaderMap| {
            let is_known = request.get(IF_NONE_MATCH).is_some_and(|known| *known == tag);
            let headers = [
                (CONTENT_TYPE, mime),
                (CACHE_CONTROL, "no-cache"),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (REFERRER_POLICY, "no-referrer"),
            ];
            let (status, body) = if is_known {
                (StatusCode::NOT_MODIFIED, Default::default())
            } else {
                (StatusCode::OK, content)
            };
            (status, headers, [(ETAG, tag)], body)
        };
        router.route(&path, get(serve))
    })
}
