//! Each key's and each person's share of requests, tokens and cost.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use damda_core::{ContentHash, Prices, TurnId, Usage};
use damda_store::{Amount, OwnerName, Reservation, Room, SharedCache, Spender, Store, StoreError};
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, RateLimiter};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use moka::sync::Cache;
use tokio_util::task::AbortOnDropHandle;

use super::meter::Meter;
use super::spending::{Spent, spending};
use crate::error::{Exceeded, TurnError};
use crate::models::Catalog;
use crate::polling::{LEASE_TTL, Poller, RENEW_EVERY};

/// The calls of processes that keep no limits, such as the command line, count within this time.
const RECOUNT_AFTER: Duration = Duration::from_secs(10);
const DAY_SECS: i64 = 86_400;

/// What one spender may use; `None` is no limit.
#[derive(Debug, Clone, Copy)]
pub struct QuotaLimits {
    /// Requests in a minute.
    pub requests_per_minute: Option<NonZeroU32>,
    /// Tokens in a day of UTC.
    pub daily_tokens: Option<NonZeroU64>,
    /// US dollars in a day of UTC.
    pub daily_cost_usd: Option<f64>,
}

/// Counts against [`QuotaLimits`].
pub struct Quotas {
    store: Arc<Store>,
    /// Where servers count requests together.
    shared_cache: Option<Arc<dyn SharedCache>>,
    meter: Arc<Meter>,
    catalog: Arc<dyn Catalog>,
    limits: QuotaLimits,
    by_spender: Cache<Spender, Arc<Quota>>,
}

struct Quota {
    requests: Option<DefaultDirectRateLimiter>,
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

/// One spender's daily limits.
#[derive(Clone)]
pub struct DailyLimit {
    quotas: Arc<Quotas>,
    spender: Spender,
}

/// Room for one call, until it is settled.
pub(crate) struct Reserved {
    limit: DailyLimit,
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
        let by_spender = Cache::builder().time_to_idle(Duration::from_secs(120)).build();
        Self { store, shared_cache, meter, catalog, limits, by_spender }
    }

    fn quota(&self, spender: &Spender) -> Arc<Quota> {
        self.by_spender.get_with_by_ref(spender, || {
            let rate = self.limits.requests_per_minute.map(governor::Quota::per_minute);
            Arc::new(Quota {
                requests: rate.map(RateLimiter::direct),
                today: None.into(),
                queue: Default::default(),
                largest_overrun: 0.into(),
            })
        })
    }

    fn has_daily_limit(&self) -> bool {
        self.limits.daily_tokens.is_some() || self.limits.daily_cost_usd.is_some()
    }

    /// The daily limits on an owner's calls, if any are set. A chat has its own, and an end user
    /// shares the key's.
    pub fn limit_of(self: &Arc<Self>, owner: &OwnerName) -> Option<DailyLimit> {
        let spender = match owner.key.as_deref() {
            Some(OwnerName::CHAT) => Spender::Owner(owner.clone()),
            _ => Spender::Key(owner.key.clone()),
        };
        self.has_daily_limit().then(|| DailyLimit { quotas: self.clone(), spender })
    }

    /// Counts a request, unless it is one too many. Without the shared cache, each server counts alone.
    pub async fn count_request(&self, spender: &Spender) -> Option<Exceeded> {
        let most = self.limits.requests_per_minute?;
        let mut shared = None;
        if let Some(cache) = &self.shared_cache {
            shared = cache.count_request(&key_of(spender), most).await;
        }
        let wait = match shared {
            Some(wait) => Some(wait).filter(|wait| !wait.is_zero())?,
            None => {
                let quota = self.quota(spender);
                let requests = quota.requests.as_ref()?;
                requests.check().err()?.wait_time_from(requests.clock().now())
            }
        };
        Some(Exceeded {
            limit: format!("{most} requests a minute (limits.requests_per_minute)"),
            wait,
        })
    }

    /// The daily limit that has been reached, if one has. This refuses early; each call is also
    /// reserved.
    pub async fn check_today(&self, spender: &Spender) -> Result<Option<Exceeded>, StoreError> {
        if !self.has_daily_limit() {
            return Ok(None);
        }
        let used = self.recorded_today(spender).await?;
        Ok(used.reaches(self.most()).then(|| self.exceeded(used)))
    }

    fn most(&self) -> Amount {
        Amount {
            tokens: self.limits.daily_tokens.map_or(u64::MAX, NonZeroU64::get),
            cost_usd: self.limits.daily_cost_usd.unwrap_or(f64::INFINITY),
        }
    }

    fn exceeded(&self, used: Amount) -> Exceeded {
        let Amount { tokens, cost_usd } = self.most();
        let limit = match used.tokens >= tokens {
            true => format!("{tokens} tokens a day (limits.daily_tokens)"),
            false => format!("${cost_usd} a day (limits.daily_cost_usd)"),
        };
        let secs_left = DAY_SECS - Timestamp::now().as_second() % DAY_SECS;
        Exceeded { limit, wait: Duration::from_secs(secs_left as u64) }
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

fn amount(usage: Usage, prices: Prices) -> Amount {
    Amount { tokens: usage.total_tokens.into(), cost_usd: prices.cost(usage) }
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
        let Self { quotas, spender } = self;
        let prices = match prices.or_else(|| quotas.catalog.prices(model)) {
            None if quotas.limits.daily_cost_usd.is_some() => {
                return Err(TurnError::NoPrice(model.to_owned()));
            }
            prices => prices.unwrap_or_default(),
        };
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
            match store.reserve(&reservation, quotas.most(), recorded, LEASE_TTL).await? {
                Room::Reserved => break reservation,
                Room::Taken => poller.pause().await?,
                Room::UsedUp(used) => return Err(TurnError::OverLimit(quotas.exceeded(used))),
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
        Ok(Reserved { limit: self.clone(), reservation, most, prices, _renewing })
    }
}

impl Reserved {
    /// `calls` are the tries that were made under it.
    pub(crate) async fn settle(self, calls: Vec<Usage>) {
        let DailyLimit { quotas, spender } = &self.limit;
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
