//! Reads a request's body within limits on its size, its pace and all bodies together.

mod encoded;
mod form;
mod json;
mod shape;
mod spool;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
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
use tokio::sync::Semaphore;

pub(crate) use encoded::{Base64, FileUrl, base64, data_url};
pub(crate) use form::{Form, is_form};

use crate::error::{ApiError, Result};
use crate::{Limits, Server, extract};

pub(crate) const MAX_FILES: usize = 500;
/// Beyond any model's window.
const MAX_TEXT_BYTES: usize = 16_000_000;
/// A body of this size is outside the budget, so that uploads cannot shut text out.
const SMALL_BYTES: u64 = 64 << 10;
/// After the client's timeout has passed once.
const SLOWEST_BYTES_A_SEC: u64 = 8 << 10;

pub(crate) struct Intake {
    in_flight: Arc<AtomicU64>,
    budget: u64,
    /// A large body is parsed alone, since its longest string is in memory meanwhile.
    parser: Arc<Semaphore>,
}

impl Intake {
    pub(crate) fn new(limits: &Limits) -> Self {
        let budget = limits.max_bytes_in_flight.max(limits.max_body_bytes).get();
        Self { in_flight: Arc::default(), budget, parser: Arc::new(Semaphore::new(1)) }
    }

    pub(crate) fn in_flight(&self) -> u64 {
        self.in_flight.load(Ordering::Relaxed)
    }
}

/// A body's part of the budget, until the last clone is dropped.
#[derive(Clone, Default)]
pub(crate) struct Held(#[expect(dead_code, reason = "it is only dropped")] Option<Arc<Share>>);

struct Share {
    in_flight: Arc<AtomicU64>,
    bytes: u64,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.in_flight.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A body that has been read.
pub(crate) struct Received<T> {
    pub(crate) value: T,
    pub(crate) retry_key: Option<RetryKey>,
    pub(crate) held: Held,
}

/// Makes a [`RetryKey`] of the request's `Idempotency-Key` and its content.
struct Fingerprint(Option<(String, digest::Context)>);

impl Fingerprint {
    fn of(request: &Request) -> Result<Self> {
        let key = extract::name_in(request.headers(), "Idempotency-Key")?;
        Ok(Self(key.map(|key| (key, digest::Context::new(&digest::SHA256)))))
    }

    fn add(&mut self, bytes: &[u8]) {
        self.0.iter_mut().for_each(|(_, hasher)| hasher.update(bytes));
    }

    fn finish(self) -> Option<RetryKey> {
        self.0.map(|(key, hasher)| RetryKey { key, fingerprint: ContentHash::of(hasher.finish()) })
    }
}

struct Reader<'a> {
    server: &'a Server,
    body: Body,
    began: Instant,
    read: u64,
    share: Option<Share>,
}

pub(crate) fn stalled(timeout: Duration) -> ApiError {
    let message = format!(
        "the request stalled for {} s (server.client_timeout_secs), or came too slowly",
        timeout.as_secs()
    );
    ApiError::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", message)
}

fn too_large(message: String) -> ApiError {
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
}

impl<'a> Reader<'a> {
    /// A declared length is refused before any of the body is read.
    fn new(server: &'a Server, body: Body) -> Result<Self> {
        let declared = body.size_hint().lower();
        let mut reader = Self { server, body, began: Instant::now(), read: 0, share: None };
        reader.make_room(declared)?;
        Ok(reader)
    }

    fn make_room(&mut self, bytes: u64) -> Result<()> {
        let (intake, most) = (&self.server.intake, self.server.limits.max_body_bytes.get());
        if bytes > most {
            let limit = units::bytes(most);
            return Err(too_large(format!(
                "the request is over the limit of {limit} (limits.max_body_bytes)"
            )));
        }
        if bytes <= SMALL_BYTES {
            return Ok(());
        }
        let share = self
            .share
            .get_or_insert_with(|| Share { in_flight: intake.in_flight.clone(), bytes: 0 });
        let more = bytes.saturating_sub(share.bytes);
        let within = |so_far: u64| so_far.checked_add(more).filter(|&all| all <= intake.budget);
        intake.in_flight.try_update(Ordering::Relaxed, Ordering::Relaxed, within).map_err(
            |_| {
                let message =
                    "the server holds all the uploads that it can (limits.max_bytes_in_flight)";
                ApiError::too_many("server_busy", message, Duration::from_secs(2))
            },
        )?;
        share.bytes += more;
        Ok(())
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let timeout = self.server.settings.client_timeout();
        let earned = timeout + Duration::from_secs(self.read / SLOWEST_BYTES_A_SEC);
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

    fn held(self) -> Held {
        Held(self.share.map(Arc::new))
    }
}
