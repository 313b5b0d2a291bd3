//! Reads a body's bytes, and refuses one that is too large or too slow.

use std::time::{Duration, Instant};

use aws_lc_rs::digest;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use bytes::Bytes;
use damda_core::{ContentHash, units};
use damda_store::RetryKey;
use http_body::Body as _;
use http_body_util::BodyExt;

use crate::body_budget::BodyPermit;
use crate::error::{ApiError, Result};
use crate::extract;
use crate::state::Server;

pub(crate) const MAX_FILES: usize = 500;
/// Beyond any model's window.
pub(super) const MAX_TEXT_BYTES: usize = 16_000_000;
/// A body of this size is outside the budget, so that uploads cannot shut text out.
const SMALL_BYTES: u64 = 64 << 10;
/// After the client's timeout has passed once.
pub(crate) const SLOWEST_BYTES_PER_SEC: u64 = 8 << 10;

/// A body that has been read.
pub(crate) struct Received<T> {
    pub(crate) value: T,
    pub(crate) retry_key: Option<RetryKey>,
    pub(crate) permit: BodyPermit,
}

/// Makes a [`RetryKey`] of the request's `Idempotency-Key` and its content.
pub(super) struct Fingerprint(Option<(String, digest::Context)>);

impl Fingerprint {
    pub(super) fn of(request: &Request) -> Result<Self> {
        let key = extract::name_in(request.headers(), "Idempotency-Key")?;
        Ok(Self(key.map(|key| (key, digest::Context::new(&digest::SHA256)))))
    }

    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.0.iter_mut().for_each(|(_, hasher)| hasher.update(bytes));
    }

    pub(super) fn finish(self) -> Option<RetryKey> {
        self.0.map(|(key, hasher)| RetryKey { key, fingerprint: ContentHash::of(hasher.finish()) })
    }
}

pub(super) struct Reader<'a> {
    server: &'a Server,
    body: Body,
    began: Instant,
    read: u64,
    max_bytes: u64,
    permit: BodyPermit,
}

pub(crate) fn stalled(timeout: Duration) -> ApiError {
    let message = format!(
        "the request stalled for {} s (server.client_timeout_secs), or came too slowly",
        timeout.as_secs()
    );
    ApiError::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", message)
}

pub(super) fn too_large(message: String) -> ApiError {
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
}

impl<'a> Reader<'a> {
    /// A declared length is refused before any of the body is read.
    pub(super) fn new(server: &'a Server, body: Body, max_bytes: u64) -> Result<Self> {
        let declared = body.size_hint().lower();
        let mut reader = Self {
            server,
            body,
            began: Instant::now(),
            read: 0,
            max_bytes,
            permit: BodyPermit::default(),
        };
        reader.make_room(declared)?;
        Ok(reader)
    }

    fn make_room(&mut self, bytes: u64) -> Result<()> {
        if bytes > self.max_bytes {
            let limit = units::bytes(self.max_bytes);
            return Err(too_large(format!(
                "the request is over the limit of {limit} (limits.max_body_bytes)"
            )));
        }
        if bytes > SMALL_BYTES {
            // The administrator's larger upload is on disk, and counts as one of the usual limit.
            let counted = bytes.min(self.server.limits.max_body_bytes.get());
            self.server.body_budget.grow(&mut self.permit, counted)?;
        }
        Ok(())
    }

    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let timeout = self.server.settings.client_timeout();
        let earned = timeout + Duration::from_secs(self.read / SLOWEST_BYTES_PER_SEC);
        let wait = timeout.min(earned.saturating_sub(self.began.elapsed()));
        let frame =
            tokio::time::timeout(wait, self.body.frame()).await.map_err(|_| stalled(timeout))?;
        let broken = |_| ApiError::bad_request("invalid_body", "the request's body broke off");
        let Some(frame) = frame.transpose().map_err(broken)? else { return Ok(None) };
        let chunk = frame.into_data().unwrap_or_default();
        self.read += chunk.len() as u64;
        self.make_room(self.read)?;
        Ok(Some(chunk))
    }

    pub(super) fn permit(self) -> BodyPermit {
        self.permit
    }
}
