//! Checks API keys, and slows down those who guess at them.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use damda_core::ContentHash;
use damda_engine::{Keys, Quotas};
use damda_store::Remembers;
use moka::sync::Cache;

use crate::error::{ApiError, Result};

/// How long a server caches that a key works. Whoever revokes one waits this long.
pub const KEY_TRUSTED_FOR: Duration = Duration::from_millis(250);
const MAX_FAILURES: u32 = 10;
const FAILURES_KEPT_FOR: Duration = Duration::from_secs(60);
/// What a session of the web page begins with. It has the administrator's rights.
pub(crate) const SESSION: &str = "damda-session-";
/// A key of this length is taken to be beyond guessing.
const LONG_KEY: usize = 32;

pub(crate) fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

/// A new key. It is random, so a plain hash of it is safe to store.
pub fn new_key() -> String {
    format!("damda-{}", hex::encode(&random_bytes()[..24]))
}

/// Usage names people as KEY/USER.
pub fn check_key_name(name: &str) -> Result<(), &'static str> {
    match name.eq_ignore_ascii_case("administrator") || name.contains(['/', '@']) {
        true => Err("a key cannot be named `administrator`, or hold / or @"),
        false => Ok(()),
    }
}

pub(crate) struct Access {
    admin: Option<ContentHash>,
    /// Each working key's name, what it keeps, and when the database was asked.
    known: Cache<ContentHash, (String, Remembers, Instant)>,
    /// By address, since the first of them.
    failures: Cache<IpAddr, Arc<(AtomicU32, Instant)>>,
    /// Where the administrator has come from.
    admin_addresses: Cache<IpAddr, ()>,
}

impl Access {
    pub(crate) fn new(admin_key: Option<&str>) -> Self {
        Self {
            admin: admin_key.map(ContentHash::of),
            known: Cache::new(10_000),
            failures: Cache::builder()
                .max_capacity(100_000)
                .time_to_live(FAILURES_KEPT_FOR)
                .build(),
            admin_addresses: Cache::new(1000),
        }
    }

    /// The key's name and what it keeps; `None` for the administrator's.
    ///
    /// Many callers share a proxy's address, so one that fails must not shut the others out. Only a
    /// short administrator's key, which could be guessed, is not looked at while its address is
    /// over the limit.
    pub(crate) async fn check(
        &self,
        keys: &Keys,
        quotas: &Quotas,
        key: &str,
        peer: IpAddr,
    ) -> Result<Option<(String, Remembers)>> {
        let hash = ContentHash::of(key);
        let address = network(peer);
        if Some(hash) == self.admin {
            if key.len() < LONG_KEY && !self.admin_addresses.contains_key(&address) {
                self.failures.get(&address).map_or(Ok(()), |failures| within_limit(&failures))?;
                self.admin_addresses.insert(address, ());
            }
            return Ok(None);
        }
        if key.starts_with(SESSION) && keys.has_token(key).await? {
            return Ok(None);
        }
        if let Some((name, remembers, _)) =
            self.known.get(&hash).filter(|(.., at)| at.elapsed() < KEY_TRUSTED_FOR)
        {
            return Ok(Some((name, remembers)));
        }
        let asked = Instant::now();
        if let Some((name, settings)) = keys.find(key).await? {
            quotas.update_limits(&name, settings);
            self.known.insert(hash, (name.clone(), settings.remembers, asked));
            return Ok(Some((name, settings.remembers)));
        }
        self.count_failure(peer)?;
        Err(unauthorized("the API key is wrong or revoked"))
    }

    pub(crate) fn count_failure(&self, peer: IpAddr) -> Result<()> {
        let failures =
            self.failures.get_with(network(peer), || Arc::new((0.into(), Instant::now())));
        within_limit(&failures)?;
        failures.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

fn within_limit((count, since): &(AtomicU32, Instant)) -> Result<()> {
    if count.load(Ordering::Relaxed) < MAX_FAILURES {
        return Ok(());
    }
    let wait = FAILURES_KEPT_FOR.saturating_sub(since.elapsed());
    Err(ApiError::too_many(
        "too_many_failed_logins",
        "too many wrong API keys from this address",
        wait,
    ))
}

/// One IPv6 customer has a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

fn unauthorized(problem: &str) -> ApiError {
    let message = format!("{problem}; `damda keys create NAME` makes one");
    ApiError::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message)
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = text(AUTHORIZATION.as_str())
        .and_then(|header| header.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // Anthropic's SDKs send the second.
    let key = bearer.map(|(_, key)| key).or_else(|| text("x-api-key"));
    Ok(key.ok_or_else(|| unauthorized("send an API key as `Authorization: Bearer KEY`"))?.trim())
}
