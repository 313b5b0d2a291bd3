//! What every request shares.

use std::sync::{Arc, OnceLock, Weak};

use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::uri::Authority;
use damda_bot::BotRuntime;
use damda_core::{MediaRef, OwnerId};
use damda_engine::{Catalog, Engine, Quotas};
use damda_store::{QuotaLimits, StoreError};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Access;
use crate::background_turns::BackgroundTurns;
use crate::body_budget::BodyBudget;
use crate::links::{Links, MediaLink};
use crate::metrics::Metrics;
use crate::operator::Operator;
use crate::settings::{Limits, Settings};

/// The HTTP API and the page.
pub struct Server {
    pub(crate) engine: Arc<Engine>,
    pub(crate) catalog: Arc<dyn Catalog>,
    pub(crate) operator: Arc<dyn Operator>,
    pub(crate) settings: Settings,
    pub(crate) limits: Limits,
    pub(crate) access: Access,
    pub(crate) quotas: Arc<Quotas>,
    pub(crate) links: Links,
    pub(crate) body_budget: BodyBudget,
    pub(crate) metrics: Metrics,
    pub(crate) turn_slots: Arc<Semaphore>,
    pub(crate) background_turns: BackgroundTurns,
    pub(crate) bot: OnceLock<Weak<BotRuntime>>,
    /// Connections and turns.
    pub(crate) tasks: TaskTracker,
    /// Cancelled when no more work is taken, and when running work is given up.
    pub(crate) closing: CancellationToken,
    pub(crate) aborting: CancellationToken,
}

pub(crate) type App = Arc<Server>;

impl Server {
    /// Without `admin_key`, only the keys in the database get in.
    pub async fn new(
        engine: Arc<Engine>,
        catalog: Arc<dyn Catalog>,
        operator: Arc<dyn Operator>,
        settings: Settings,
        limits: Limits,
        admin_key: Option<&str>,
    ) -> Result<Arc<Self>, StoreError> {
        let Limits { requests_per_minute, daily_tokens, daily_cost_usd, .. } = limits;
        let quota_limits = QuotaLimits { requests_per_minute, daily_tokens, daily_cost_usd };
        Ok(Arc::new(Self {
            links: Links::open(engine.keys()).await?,
            access: Access::new(admin_key),
            quotas: Arc::new(engine.quotas(catalog.clone(), quota_limits)),
            body_budget: BodyBudget::new(&limits),
            metrics: Metrics::new(),
            turn_slots: Arc::new(Semaphore::new(limits.max_concurrent_turns.get() as usize)),
            background_turns: BackgroundTurns::default(),
            bot: OnceLock::new(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            aborting: CancellationToken::new(),
            engine,
            catalog,
            operator,
            settings,
            limits,
        }))
    }

    /// What links begin with, for the sender of these headers.
    pub(crate) fn base_url(&self, headers: &HeaderMap) -> String {
        let host = || Authority::try_from(headers.get(HOST)?.as_bytes()).ok();
        match &self.settings.public_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => host().map(|host| format!("http://{host}")).unwrap_or_default(),
        }
    }

    pub(crate) fn link(&self, base_url: &str, owner: &OwnerId, media: &MediaRef) -> MediaLink {
        self.links.link(base_url, owner, media, self.settings.link_lifetime_secs.get().into())
    }

    pub(crate) fn bot(&self) -> Option<Arc<BotRuntime>> {
        self.bot.get()?.upgrade()
    }

    pub(crate) fn running_turns(&self) -> usize {
        self.limits.max_concurrent_turns.get() as usize - self.turn_slots.available_permits()
    }
}
