//! Lets the pages of the configured origins call the API. They still need a key, and no cookie counts.

use std::time::Duration;

use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};

const PREFLIGHT_KEPT_FOR: Duration = Duration::from_secs(600);

pub(crate) fn layer(origins: Vec<String>) -> CorsLayer {
    let allowed = AllowOrigin::predicate(move |origin, _| {
        origins.iter().any(|allowed| allowed == "*" || origin == allowed)
    });
    // A wildcard would not cover `Authorization`.
    CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any)
        .max_age(PREFLIGHT_KEPT_FOR)
}
