//! Each key's share of requests, tokens and cost, and the turns that may run at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use damda_core::Usage;
use damda_store::Spender;
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, RateLimiter};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::sync::OwnedSemaphorePermit;

use crate::Server;
use crate::error::{ApiError, Result};

/// Summaries, and other processes' turns, reach a key's total within this time.
const RECOUNT_AFTER: Duration = Duration::from_secs(10);
const DAY_SECS: i64 = 86_400;

/// By the key's name; `None` is the administrator's.
#[derive(Default)]
pub(crate) struct Quotas(Mutex<HashMap<Option<String>, Arc<Quota>>>);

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

impl Server {
    fn quota(&self, key: &Option<String>) -> Arc<Quota> {
        let make = || {
            let rate = self.limits.requests_per_minute.map(governor::Quota::per_minute);
            Arc::new(Quota { requests: rate.map(RateLimiter::direct), today: None.into() })
        };
        let mut quotas = self.quotas.0.lock().unwrap_or_else(PoisonError::into_inner);
        quotas.entry(key.clone()).or_insert_with(make).clone()
    }

    fn has_daily_limit(&self) -> bool {
        self.limits.daily_tokens.is_some() || self.limits.daily_cost_usd.is_some()
    }

    pub(crate) fn count_request(&self, key: &Option<String>) -> Result<()> {
        let Some(most) = self.limits.requests_per_minute else { return Ok(()) };
        self.quota(key).requests.iter().try_for_each(|requests| {
            requests.check().map_err(|until| {
                let message = format!(
                    "this key may make {most} requests a minute (limits.requests_per_minute)"
                );
                ApiError::too_many(
                    "rate_limit_exceeded",
                    message,
                    until.wait_time_from(requests.clock().now()),
                )
            })
        })
    }

    /// The right to use a model, until it is dropped.
    pub(crate) async fn turn_slot(&self, key: &Option<String>) -> Result<OwnedSemaphorePermit> {
        let slot = self.turn_slots.clone().try_acquire_owned().map_err(|_| {
            let message = "the server is answering all that it can (limits.max_concurrent_turns)";
            ApiError::too_many("server_busy", message, Duration::from_secs(1))
        })?;
        if self.has_daily_limit() {
            Box::pin(self.check_today(key)).await?;
        }
        Ok(slot)
    }

    async fn check_today(&self, key: &Option<String>) -> Result<()> {
        let (quota, now) = (self.quota(key), Timestamp::now().as_second());
        let (mut known, day) = (quota.today.lock().await, now / DAY_SECS);
        let today = match known
            .filter(|known| known.day == day && known.counted_at.elapsed() < RECOUNT_AFTER)
        {
            Some(today) => today,
            None => {
                let rows = self.spending(Spender::Key(key.clone()), 1, &TimeZone::UTC).await?;
                *known.insert(Today {
                    day,
                    counted_at: Instant::now(),
                    tokens: rows.iter().map(|row| row.total_tokens).sum(),
                    cost_usd: rows.iter().filter_map(|row| row.cost_usd).sum(),
                })
            }
        };
        let used = match (self.limits.daily_tokens, self.limits.daily_cost_usd) {
            (Some(most), _) if today.tokens >= most.get() => {
                format!("{most} tokens (limits.daily_tokens)")
            }
            (_, Some(most)) if today.cost_usd >= most => format!("${most} (limits.daily_cost_usd)"),
            _ => return Ok(()),
        };
        let message = format!("this key has used its {used} for the day, which ends at 00:00 UTC");
        Err(ApiError::too_many(
            "daily_limit_exceeded",
            message,
            Duration::from_secs((DAY_SECS - now % DAY_SECS) as u64),
        ))
    }

    /// Counts a call that has been answered.
    pub(crate) async fn spend(
        &self,
        key: &Option<String>,
        model: &str,
        usage: Usage,
        cost_usd: Option<f64>,
    ) {
        self.metrics.count_tokens(model, usage, cost_usd);
        if self.has_daily_limit()
            && let Some(today) = &mut *self.quota(key).today.lock().await
        {
            today.tokens += u64::from(usage.total_tokens);
            today.cost_usd += cost_usd.unwrap_or(0.0);
        }
    }

    pub(crate) async fn spending(
        &self,
        spender: Spender,
        days: u16,
        zone: &TimeZone,
    ) -> Result<Vec<damda_engine::Spent>> {
        self.engine.flush_usage().await;
        let prices = |model: &str| self.catalog.prices(model);
        Ok(damda_engine::spending(&*self.engine.store, spender, days, zone, &prices).await?)
    }
}
