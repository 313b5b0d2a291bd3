//! Each key's and each person's share of requests, tokens and cost.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use damda_core::{ContentHash, Prices, TurnId, Usage};
use damda_store::{
    Amount, KeySettings, OwnerName, QuotaLimits, Reservation, Room, SharedCache, Spender, Store,
    StoreError,
};
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, RateLimiter};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use moka::sync::Cache;
use tokio_util::task::AbortOnDropHandle;

use super::limits::{Allowance, Limits};
use super::meter::Meter;
use super::spending::{Spent, spending};
use crate::error::{Exceeded, TurnError};
use crate::models::Catalog;
use crate::polling::{LEASE_TTL, Poller, RENEW_EVERY};

/// The calls of processes that keep no limits, such as the command line, count within this time.
const RECOUNT_AFTER: Duration = Duration::from_secs(10);
const IDLE: Duration = Duration::from_secs(120);
const DAY_SECS: i64 = 86_400;

/// Counts against [`QuotaLimits`].
pub struct Quotas {
    store: Arc<Store>,
    /// Where servers count requests together.
    shared_cache: Option<Arc<dyn SharedCache>>,
    meter: Arc<Meter>,
    catalog: Arc<dyn Catalog>,
    limits: Limits,
    by_spender: Cache<Spender, Arc<Quota>>,
    /// By spender and rate, since a key's rate can change.
    requests: Cache<(Spender, NonZeroU32), Arc<DefaultDirectRateLimiter>>,
}

#[derive(Default)]
struct Quota {
    today: tokio::sync::Mutex<Option<Today>>,
    /// Calls wait here for room, so that only the first asks the database.
    queue: tokio::sync::Mutex<()>,
    /// The most tokens that one call has taken beyond its reservation.
    largest_overrun: AtomicU32,
}

#[derive(Clone, Copy)]
struct Today {
    day: i64,
    counted_at: Instant,
    used: Amount,
}

/// The daily limits on one owner's calls.
#[derive(Clone)]
pub struct DailyLimit {
    quotas: Arc<Quotas>,
    allowances: Vec<Allowance>,
}

/// Room for one call under each of those, until it is settled.
pub(crate) struct Reserved(Vec<Share>);

struct Share {
    quotas: Arc<Quotas>,
    spender: Spender,
    reservation: Reservation,
    most: Usage,
    prices: Prices,
    _renewing: AbortOnDropHandle<()>,
}

impl Quotas {
    pub(super) fn new(
        store: Arc<Store>,
        shared_cache: Option<Arc<dyn SharedCache>>,
        meter: Arc<Meter>,
        catalog: Arc<dyn Catalog>,
        limits: QuotaLimits,
    ) -> Self {
        Self {
            limits: Limits::new(store.clone(), limits),
            by_spender: Cache::builder().time_to_idle(IDLE).build(),
            requests: Cache::builder().time_to_idle(IDLE).build(),
            store,
            shared_cache,
            meter,
            catalog,
        }
    }

    fn quota(&self, spender: &Spender) -> Arc<Quota> {
        self.by_spender.get_with_by_ref(spender, Arc::default)
    }

    /// Takes a key's limits as they have just been read.
    pub fn update_limits(&self, key: &str, limits: KeySettings) {
        self.limits.update(key, limits);
    }

    /// The daily limits on an owner's calls, if any are set.
    pub async fn limit_of(
        self: &Arc<Self>,
        owner: &OwnerName,
    ) -> Result<Option<DailyLimit>, StoreError> {
        let allowances = self.limits.daily(owner).await?;
        Ok((!allowances.is_empty()).then(|| DailyLimit { quotas: self.clone(), allowances }))
    }

    /// Counts a request, unless it is one too many. Without the shared cache, each server counts alone.
    pub async fn count_request(&self, spender: &Spender) -> Result<Option<Exceeded>, StoreError> {
        let allowance = self.limits.allowance(spender.clone()).await?;
        let Some(most) = allowance.limits.requests_per_minute else { return Ok(None) };
        let mut shared = None;
        if let Some(cache) = &self.shared_cache {
            shared = cache.count_request(&key_of(spender), most).await;
        }
        let wait = shared.unwrap_or_else(|| {
            let limiter = || Arc::new(RateLimiter::direct(governor::Quota::per_minute(most)));
            let requests = self.requests.get_with((spender.clone(), most), limiter);
            let refusal = requests.check().err();
            refusal.map(|it| it.wait_time_from(requests.clock().now())).unwrap_or_default()
        });
        let amount = || format!("{most} requests a minute");
        Ok((!wait.is_zero()).then(|| allowance.exceeded(&amount(), "requests_per_minute", wait)))
    }

    /// The daily limit that has been reached, if one has. This refuses early; each call is also
    /// reserved.
    pub async fn check_today(&self, owner: &OwnerName) -> Result<Option<Exceeded>, StoreError> {
        for allowance in self.limits.daily(owner).await? {
            let used = self.recorded_today(&allowance.spender).await?;
            if used.reaches(daily_most(&allowance)) {
                return Ok(Some(used_up(&allowance, used)));
            }
        }
        Ok(None)
    }

    /// The ledger's total of a moment ago, and what this process has settled since.
    async fn recorded_today(&self, spender: &Spender) -> Result<Amount, StoreError> {
        let quota = self.quota(spender);
        let mut known = quota.today.lock().await;
        let day = Timestamp::now().as_second() / DAY_SECS;
        let is_fresh =
            |known: &Today| known.day == day && known.counted_at.elapsed() < RECOUNT_AFTER;
        if let Some(today) = known.filter(is_fresh) {
            return Ok(today.used);
        }
        let rows = self.spending(spender.clone(), 1, &TimeZone::UTC).await?;
        let used = Amount {
            tokens: rows.iter().map(|row| row.total_tokens).sum(),
            cost_usd: rows.iter().filter_map(|row| row.cost_usd).sum(),
        };
        *known = Some(Today { day, counted_at: Instant::now(), used });
        Ok(used)
    }

    /// As [`spending`], with every call so far.
    pub async fn spending(
        &self,
        spender: Spender,
        days: u16,
        zone: &TimeZone,
    ) -> Result<Vec<Spent>, StoreError> {
        self.meter.flush().await;
        spending(&self.store, spender, days, zone, &|model| self.catalog.prices(model)).await
    }
}

/// Hashed, since it may name a person.
fn key_of(spender: &Spender) -> String {
    ContentHash::of(format!("{spender:?}")).to_string()
}

fn daily_most(Allowance { limits, .. }: &Allowance) -> Amount {
    Amount {
        tokens: limits.daily_tokens.map_or(u64::MAX, NonZeroU64::get),
        cost_usd: limits.daily_cost_usd.unwrap_or(f64::INFINITY),
    }
}

fn used_up(allowance: &Allowance, used: Amount) -> Exceeded {
    let Amount { tokens, cost_usd } = daily_most(allowance);
    let wait = Duration::from_secs((DAY_SECS - Timestamp::now().as_second() % DAY_SECS) as u64);
    match used.tokens >= tokens {
        true => allowance.exceeded(&format!("{tokens} tokens a day"), "daily_tokens", wait),
        false => allowance.exceeded(&format!("${cost_usd} a day"), "daily_cost_usd", wait),
    }
}

fn amount(usage: Usage, prices: Prices) -> Amount {
    Amount {
        tokens: usage.total_tokens.into(),
        cost_usd: usage.cost_usd(Some(prices)).unwrap_or(0.0),
    }
}

impl DailyLimit {
    /// A call goes ahead only if those that are running cannot use up the limit, so that at most one
    /// passes it. Otherwise it waits for them.
    pub(crate) async fn reserve(
        &self,
        model: &str,
        most: Usage,
        prices: Option<Prices>,
    ) -> Result<Reserved, TurnError> {
        let limits_cost = self.allowances.iter().any(|it| it.limits.daily_cost_usd.is_some());
        let prices = match prices.or_else(|| self.quotas.catalog.prices(model)) {
            None if limits_cost => return Err(TurnError::NoPrice(model.to_owned())),
            prices => prices.unwrap_or_default(),
        };
        let mut reserved = Reserved(Vec::new());
        for allowance in &self.allowances {
            match self.reserve_share(allowance, most, prices).await {
                Ok(share) => reserved.0.push(share),
                Err(error) => {
                    reserved.settle(Vec::new()).await;
                    return Err(error);
                }
            }
        }
        Ok(reserved)
    }

    async fn reserve_share(
        &self,
        allowance: &Allowance,
        most: Usage,
        prices: Prices,
    ) -> Result<Share, TurnError> {
        let (quotas, spender) = (&self.quotas, &allowance.spender);
        let quota = quotas.quota(spender);
        let store = quotas.store.clone();
        let _place = quota.queue.lock().await;
        let mut poller = Poller::new();
        let reservation = loop {
            let overrun = quota.largest_overrun.load(Ordering::Relaxed);
            let written = most.completion_tokens.saturating_add(overrun);
            let reservation = Reservation {
                spender: key_of(spender),
                id: TurnId::generate().to_string(),
                amount: amount(Usage::new(most.prompt_tokens, written, 0), prices),
            };
            let recorded = quotas.recorded_today(spender).await?;
            match store.reserve(&reservation, daily_most(allowance), recorded, LEASE_TTL).await? {
                Room::Reserved => break reservation,
                Room::Taken => poller.pause().await?,
                Room::UsedUp(used) => return Err(TurnError::OverLimit(used_up(allowance, used))),
            }
        };
        let renewed = reservation.clone();
        let renewing = tokio::spawn(async move {
            loop {
                tokio::time::sleep(RENEW_EVERY).await;
                // The next try may be in time.
                let _ = store.renew_reservation(&renewed, LEASE_TTL).await;
            }
        });
        let _renewing = AbortOnDropHandle::new(renewing);
        Ok(Share {
            quotas: quotas.clone(),
            spender: spender.clone(),
            reservation,
            most,
            prices,
            _renewing,
        })
    }
}

impl Reserved {
    /// `calls` are the tries that were made under it.
    pub(crate) async fn settle(self, calls: Vec<Usage>) {
        for share in self.0 {
            share.settle(&calls).await;
        }
    }
}

impl Share {
    async fn settle(self, calls: &[Usage]) {
        let Self { quotas, spender, .. } = &self;
        let used =
            calls.iter().fold(Amount::default(), |sum, &call| sum + amount(call, self.prices));
        let quota = quotas.quota(spender);
        let overrun = used.tokens.saturating_sub(self.most.total_tokens.into());
        quota.largest_overrun.fetch_max(overrun.try_into().unwrap_or(u32::MAX), Ordering::Relaxed);
        if let Err(error) = quotas.store.settle(&self.reservation, used).await {
            tracing::error!(%error, "a call counts against its limits only once the ledger has it");
        }
        if let Some(today) = &mut *quota.today.lock().await {
            today.used = today.used + used;
        }
    }
}
