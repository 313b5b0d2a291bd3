//! The web page's own files, from inside the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use damda_core::ContentHash;

use crate::App;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src 'self' blob: data:; media-src 'self' blob:; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../page/", $name)))),+] };
}

const FILES: &[(&str, &str)] = files! {
    "index.html" "icon.svg" "base.css" "chat.css" "charts.css" "views.css"
    "admin.js" "api.js" "chat.js" "charts.js" "composer.js" "csv.js" "dialogs.js" "dom.js"
    "drafts.js" "extract.js" "files.js" "format.js" "inspector.js" "main.js" "message.js"
    "recorder.js" "schemas.js" "shell.js" "sidebar.js" "sign-in.js" "thread.js" "turn.js" "usage.js"
    "words.js" "words-en.js" "words-ko.js"
};

pub(crate) fn routes() -> Router<App> {
    FILES.iter().fold(Router::new(), |router, &(name, content)| {
        let (path, mime) = match name.rsplit('.').next() {
            Some("html") => ("/".into(), "text/html; charset=utf-8"),
            Some("css") => (format!("/page/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/page/{name}"), "image/svg+xml"),
            _ => (format!("/page/{name}"), "text/javascript; charset=utf-8"),
        };
        let tag = format!("\"{:.16}\"", ContentHash::of(content).to_string());
        let serve = async move |request: HeaderMap| {
            let is_known = request.get(IF_NONE_MATCH).is_some_and(|known| *known == tag);
            let headers = [
                (CONTENT_TYPE, mime),
                (CACHE_CONTROL, "no-cache"),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (REFERRER_POLICY, "no-referrer"),
            ];
            let (status, body) =
                if is_known { (StatusCode::NOT_MODIFIED, "") } else { (StatusCode::OK, content) };
            (status, headers, [(ETAG, tag)], body)
        };
        router.route(&path, get(serve))
    })
}
