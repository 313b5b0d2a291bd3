//! Damda's HTTP API: OpenAI's protocol in `openai/`, Damda's own routes in `api/`, and the web
//! page, whose files are in the crate's `page/`.
//!
//! This crate is internal: its API changes without notice.

mod access;
mod api;
mod body;
mod catalog;
mod charts;
mod chores;
mod error;
mod extract;
mod health;
mod links;
mod listen;
mod markdown;
mod metrics;
mod observe;
mod openai;
mod operator;
mod page;
mod quota;
mod routes;
mod run;
mod settings;
mod webhooks;

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use damda_engine::{Catalog, Engine, Language, Office, Quotas, Rations};
use damda_store::StoreError;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use access::{KEY_TRUSTED_FOR, check_key_name, new_key};
pub use operator::{Check, Operator};
pub use settings::{Limits, Settings};

/// For cancelled turns to be recorded, and their callers told.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// What every request shares.
pub struct Server {
    engine: Arc<Engine>,
    catalog: Arc<dyn Catalog>,
    operator: Arc<dyn Operator>,
    settings: Settings,
    limits: Limits,
    access: access::Access,
    quotas: Arc<Quotas>,
    links: links::Links,
    intake: body::Intake,
    metrics: metrics::Metrics,
    turn_slots: Arc<Semaphore>,
    office: OnceLock<Weak<Office>>,
    /// Connections and turns.
    tasks: TaskTracker,
    /// Cancelled when no more work is taken, and when running work is given up.
    closing: CancellationToken,
    aborting: CancellationToken,
}

type App = Arc<Server>;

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
        let Limits { requests_per_minute: a_minute, daily_tokens, daily_cost_usd, .. } = limits;
        let rations = Rations { a_minute, daily_tokens, daily_cost_usd };
        Ok(Arc::new(Self {
            links: links::Links::open(&*engine.store).await?,
            access: access::Access::new(admin_key),
            quotas: Arc::new(Quotas::new(engine.clone(), catalog.clone(), rations)),
            intake: body::Intake::new(&limits),
            metrics: metrics::Metrics::new(),
            turn_slots: Arc::new(Semaphore::new(limits.max_concurrent_turns.get() as usize)),
            office: OnceLock::new(),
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

    /// What channels need to answer beside the API, and to stop with it.
    pub fn open_office(self: &Arc<Self>, language: Language) -> Arc<Office> {
        let server = self.clone();
        let office = Arc::new(Office {
            engine: self.engine.clone(),
            catalog: self.catalog.clone(),
            quotas: self.quotas.clone(),
            language,
            link: Box::new(move |owner, media| {
                let base_url = server
                    .settings
                    .public_url
                    .as_ref()
                    .map(|_| server.base_url(&Default::default()))?;
                Some(server.link(&base_url, owner, media).url)
            }),
            tasks: self.tasks.clone(),
            closing: self.closing.clone(),
            aborting: self.aborting.clone(),
            desks: Default::default(),
        });
        self.office.get_or_init(|| Arc::downgrade(&office));
        office
    }

    /// Serves until `stop` first returns, and then lets running turns finish, for
    /// `shutdown_timeout_secs` or until it returns again.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, mut stop: impl AsyncFnMut()) {
        tokio::select! {
            () = listen::accept(self.clone(), listener) => {}
            () = self.do_chores() => {}
            () = stop() => {}
        }
        tracing::info!(
            turns = self.running_turns(),
            "stopping once the running turns are finished"
        );
        self.closing.cancel();
        self.tasks.close();
        let patience = Duration::from_secs(self.settings.shutdown_timeout_secs.into());
        tokio::select! {
            _ = tokio::time::timeout(patience, self.tasks.wait()) => {}
            () = stop() => {}
        }
        let cancelled = self.running_turns();
        self.aborting.cancel();
        let _ = tokio::time::timeout(LAST_WORDS, self.tasks.wait()).await;
        if let Some(office) = self.office() {
            let _ = tokio::time::timeout(LAST_WORDS, office.close()).await;
        }
        self.engine.flush_usage().await;
        tracing::info!(cancelled, "stopped");
    }

    fn office(&self) -> Option<Arc<Office>> {
        self.office.get()?.upgrade()
    }

    fn running_turns(&self) -> usize {
        self.limits.max_concurrent_turns.get() as usize - self.turn_slots.available_permits()
    }
}
