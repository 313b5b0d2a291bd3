//! Each key's and each person's share of requests, tokens and cost.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::time::{Duration, Instant};

use damda_core::{ContentHash, Usage};
use damda_store::{Spender, StoreError};
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, RateLimiter};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use moka::sync::Cache;

use crate::{Catalog, Engine, Spent, spending};

/// Summaries, and other processes' turns, reach a total within this time.
const RECOUNT_AFTER: Duration = Duration::from_secs(10);
const DAY_SECS: i64 = 86_400;

/// What one spender may use; `None` is no limit.
#[derive(Debug, Clone, Copy)]
pub struct Rations {
    /// Requests.
    pub a_minute: Option<NonZeroU32>,
    /// Tokens in a day of UTC.
    pub daily_tokens: Option<NonZeroU64>,
    /// Likewise, US dollars.
    pub daily_cost_usd: Option<f64>,
}

/// A limit that has been reached.
#[derive(Debug)]
pub struct Exceeded {
    /// The limit, with its unit and its setting.
    pub limit: String,
    /// Until there is room again.
    pub wait: Duration,
}

/// Counts against [`Rations`].
pub struct Quotas {
    engine: Arc<Engine>,
    catalog: Arc<dyn Catalog>,
    rations: Rations,
    each: Cache<Spender, Arc<Quota>>,
}

struct Quota {
    requests: Option<DefaultDirectRateLimiter>,
    today: tokio::sync::Mutex<Option<Today>>,
}

#[derive(Clone, Copy)]
struct Today {
    day: i64,
    counted_at: Instant,
    tokens: u64,
    cost_usd: f64,
}

impl Quotas {
    /// With nothing used yet this minute; the day's totals come from the database.
    pub fn new(engine: Arc<Engine>, catalog: Arc<dyn Catalog>, rations: Rations) -> Self {
        let each = Cache::builder().time_to_idle(Duration::from_secs(120)).build();
        Self { engine, catalog, rations, each }
    }

    fn quota(&self, spender: &Spender) -> Arc<Quota> {
        self.each.get_with_by_ref(spender, || {
            let rate = self.rations.a_minute.map(governor::Quota::per_minute);
            Arc::new(Quota { requests: rate.map(RateLimiter::direct), today: None.into() })
        })
    }

    fn has_daily_limit(&self) -> bool {
        self.rations.daily_tokens.is_some() || self.rations.daily_cost_usd.is_some()
    }

    /// Counts a request, unless it is one too many. Without the shared cache, each server counts alone.
    pub async fn count_request(&self, spender: &Spender) -> Option<Exceeded> {
        let (most, mut shared) = (self.rations.a_minute?, None);
        if let Some(cache) = &self.engine.shared_cache {
            // Hashed, since it names a person.
            shared = cache
                .count_request(&ContentHash::of(format!("{spender:?}")).to_string(), most)
                .await;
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

    /// The daily limit that has been reached, if one has.
    pub async fn check_today(&self, spender: &Spender) -> Result<Option<Exceeded>, StoreError> {
        if !self.has_daily_limit() {
            return Ok(None);
        }
        let (quota, now) = (self.quota(spender), Timestamp::now().as_second());
        let (mut known, day) = (quota.today.lock().await, now / DAY_SECS);
        let today = match known
            .filter(|known| known.day == day && known.counted_at.elapsed() < RECOUNT_AFTER)
        {
            Some(today) => today,
            None => {
                let rows = self.spending(spender.clone(), 1, &TimeZone::UTC).await?;
                *known.insert(Today {
                    day,
                    counted_at: Instant::now(),
                    tokens: rows.iter().map(|row| row.total_tokens).sum(),
                    cost_usd: rows.iter().filter_map(|row| row.cost_usd).sum(),
                })
            }
        };
        let limit = match (self.rations.daily_tokens, self.rations.daily_cost_usd) {
            (Some(most), _) if today.tokens >= most.get() => {
                format!("{most} tokens a day (limits.daily_tokens)")
            }
            (_, Some(most)) if today.cost_usd >= most => {
                format!("${most} a day (limits.daily_cost_usd)")
            }
            _ => return Ok(None),
        };
        Ok(Some(Exceeded { limit, wait: Duration::from_secs((DAY_SECS - now % DAY_SECS) as u64) }))
    }

    /// Counts a call that has been answered.
    pub async fn spend(&self, spender: &Spender, usage: Usage, cost_usd: Option<f64>) {
        if self.has_daily_limit()
            && let Some(today) = &mut *self.quota(spender).today.lock().await
        {
            today.tokens += u64::from(usage.total_tokens);
            today.cost_usd += cost_usd.unwrap_or(0.0);
        }
    }

    /// As [`spending`], with every call so far.
    pub async fn spending(
        &self,
        spender: Spender,
        days: u16,
        zone: &TimeZone,
    ) -> Result<Vec<Spent>, StoreError> {
        self.engine.flush_usage().await;
        spending(&*self.engine.store, spender, days, zone, &|model| self.catalog.prices(model))
            .await
    }
}
