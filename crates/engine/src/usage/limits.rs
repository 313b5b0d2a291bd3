//! Which limits apply to whom: the configuration's, a key's own, and those of its end users.

use std::sync::Arc;
use std::time::Duration;

use damda_store::{KeySettings, OwnerName, QuotaLimits, Spender, Store, StoreError};
use moka::sync::Cache;

use crate::error::Exceeded;

/// A request's check of its key renews these, so this matters only to background work.
const CACHED_FOR: Duration = Duration::from_secs(10);

/// One spender, and what they may use.
#[derive(Clone)]
pub(super) struct Allowance {
    pub(super) spender: Spender,
    pub(super) limits: QuotaLimits,
    /// Those of them that are set on the key.
    own: QuotaLimits,
}

impl Allowance {
    pub(super) fn has_daily_limit(&self) -> bool {
        self.limits.daily_tokens.is_some() || self.limits.daily_cost_usd.is_some()
    }

    /// `amount` has its unit, and `setting` is the limit's name in the configuration.
    pub(super) fn exceeded(&self, amount: &str, setting: &str, wait: Duration) -> Exceeded {
        let is_own = match setting {
            "requests_per_minute" => self.own.requests_per_minute.is_some(),
            "daily_tokens" => self.own.daily_tokens.is_some(),
            _ => self.own.daily_cost_usd.is_some(),
        };
        let source = if is_own { "`damda keys set`".into() } else { format!("limits.{setting}") };
        let whose = if matches!(self.spender, Spender::Owner(_)) { "user" } else { "key" };
        Exceeded { whose, limit: format!("{amount} ({source})"), wait }
    }
}

pub(super) struct Limits {
    store: Arc<Store>,
    configured: QuotaLimits,
    by_key: Cache<String, KeySettings>,
}

impl Limits {
    pub(super) fn new(store: Arc<Store>, configured: QuotaLimits) -> Self {
        let by_key = Cache::builder().max_capacity(10_000).time_to_live(CACHED_FOR).build();
        Self { store, configured, by_key }
    }

    pub(super) fn update(&self, key: &str, limits: KeySettings) {
        self.by_key.insert(key.to_owned(), limits);
    }

    async fn of_key(&self, key: Option<&str>) -> Result<KeySettings, StoreError> {
        let Some(key) = key else { return Ok(KeySettings::default()) };
        if let Some(limits) = self.by_key.get(key) {
            return Ok(limits);
        }
        let limits = self.store.key_settings(key).await?.unwrap_or_default();
        self.update(key, limits);
        Ok(limits)
    }

    pub(super) async fn allowance(&self, spender: Spender) -> Result<Allowance, StoreError> {
        let none = QuotaLimits::default();
        let (own, usual) = match &spender {
            Spender::Key(key) => (self.of_key(key.as_deref()).await?.limits, self.configured),
            Spender::Owner(owner) if !is_chat(owner) => {
                (self.of_key(owner.key.as_deref()).await?.user_limits, none)
            }
            _ => (none, self.configured),
        };
        let limits = QuotaLimits {
            requests_per_minute: own.requests_per_minute.or(usual.requests_per_minute),
            daily_tokens: own.daily_tokens.or(usual.daily_tokens),
            daily_cost_usd: own.daily_cost_usd.or(usual.daily_cost_usd),
        };
        Ok(Allowance { spender, limits, own })
    }

    /// Those with a daily limit that an owner's calls count for. A chat has its own. An end user
    /// comes before the key, so that one who waits holds none of the others' room.
    pub(super) async fn daily(&self, owner: &OwnerName) -> Result<Vec<Allowance>, StoreError> {
        let own = owner.user.is_some().then(|| Spender::Owner(owner.clone()));
        let key = (!is_chat(owner)).then(|| Spender::Key(owner.key.clone()));
        let mut found = Vec::new();
        for spender in own.into_iter().chain(key) {
            found.extend(Some(self.allowance(spender).await?).filter(Allowance::has_daily_limit));
        }
        Ok(found)
    }
}

fn is_chat(owner: &OwnerName) -> bool {
    owner.key.as_deref() == Some(OwnerName::CHAT)
}
