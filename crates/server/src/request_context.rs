//! What is known of a request apart from its content.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use axum::http::HeaderMap;
use axum::http::request::Parts;

use crate::error::{ApiError, Result};

pub(crate) const REQUEST_ID: &str = "x-request-id";

pub(crate) struct RequestContext {
    pub(crate) id: String,
    pub(crate) peer: IpAddr,
    /// The key's name, once it is checked.
    pub(crate) key: OnceLock<String>,
}

impl RequestContext {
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
