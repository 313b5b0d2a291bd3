//! Keeps a model in memory while it is in use, and runs it off the async threads.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rayon::ThreadPool;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use crate::Hub;
use crate::error::{Result, rejected};
use crate::nn::read_json;
use crate::scheduler::{ByLane, Gate, Lane};

const CONFIG: &str = "config.json";
const IDLE: Duration = Duration::from_secs(600);

/// A model that loads from a folder of downloaded files.
pub(crate) trait Load: Send + Sync + Sized + 'static {
    /// The family's name, for error messages.
    const FAMILY: &'static str;
    /// The values of `model_type` in `config.json` that it loads. A family without that file lists
    /// none.
    const ARCHITECTURES: &'static [&'static str];
    const FILES: &'static [&'static str];

    fn load(folder: &Path) -> Result<Self>;
}

/// Lets a running job notice that its caller was cancelled. Dropping it sets the flag.
#[derive(Default)]
pub(crate) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub(crate) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(rejected("cancelled")) } else { Ok(()) }
    }
}

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A model that is downloaded and loaded on first use, and unloaded when idle.
pub(crate) struct Resident<M> {
    hub: Hub,
    repo: String,
    /// It is locked while the model loads, and not while it works.
    loaded: Arc<Mutex<Slot<M>>>,
    gates: ByLane<Gate>,
}

/// The model, and when it was last asked for.
type Slot<M> = Option<(Arc<Loaded<M>>, Instant)>;

struct Loaded<M> {
    model: M,
    threads: ByLane<OnceLock<Result<ThreadPool>>>,
}

fn architecture(folder: &Path) -> Result<String> {
    let config: serde_json::Value = read_json(&folder.join(CONFIG))?;
    Ok(config["model_type"].as_str().unwrap_or("unnamed").into())
}

impl<M: Load> Resident<M> {
    pub(crate) fn new(hub: Hub, repo: &str) -> Self {
        Self { hub, repo: repo.to_owned(), loaded: Arc::default(), gates: ByLane::default() }
    }

    pub(crate) fn is_downloaded(&self) -> bool {
        self.hub.cached(&self.repo, M::FILES).is_some()
    }

    /// Does the same as [`is_downloaded`](Self::is_downloaded), but off the async threads.
    pub(crate) async fn check_downloaded(&self) -> bool {
        self.hub.look_up(&self.repo, M::FILES).await.is_some()
    }

    pub(crate) async fn download(&self) -> Result<std::path::PathBuf> {
        if !M::ARCHITECTURES.is_empty() {
            self.check_architecture().await?;
        }
        self.hub.fetch(&self.repo, M::FILES, true).await
    }

    async fn check_architecture(&self) -> Result<()> {
        let folder = self.hub.fetch(&self.repo, &[CONFIG], false).await?;
        let found = spawn_blocking(move || architecture(&folder)).await.map_err(rejected)??;
        if !M::ARCHITECTURES.contains(&found.as_str()) {
            let repo = &self.repo;
            let family = M::FAMILY;
            return Err(rejected(format!(
                "{repo} has the architecture `{found}`, and only {family} models run in process for this job"
            )));
        }
        Ok(())
    }

    pub(crate) fn repo(&self) -> &str {
        &self.repo
    }

    /// Returns the `model_type` in the model's `config.json`, if that file is already downloaded.
    pub(crate) fn architecture(&self) -> Option<String> {
        architecture(&self.hub.cached(&self.repo, &[CONFIG])?).ok()
    }

    /// Runs one piece of long work, when it is its owner's turn.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        piece: impl FnOnce(&M, &Cancellation) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_in(Lane::current(false), piece).await
    }

    pub(crate) async fn run_in<T: Send + 'static>(
        &self,
        lane: Lane,
        piece: impl FnOnce(&M, &Cancellation) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let loaded = self.load().await?;
        let permit = self.gates[lane as usize].enter().await;
        let cancel_on_drop = Cancellation::default();
        let cancellation = Cancellation(cancel_on_drop.0.clone());
        let task = spawn_blocking(move || {
            let _permit = permit;
            let threads = loaded.threads[lane as usize].get_or_init(|| lane.threads());
            threads.as_ref().map_err(Clone::clone)?.install(|| piece(&loaded.model, &cancellation))
        });
        task.await.map_err(|error| self.stopped(&error))?
    }

    /// Once the files are here, loading goes on even if its caller leaves.
    async fn load(&self) -> Result<Arc<Loaded<M>>> {
        let mut slot = self.loaded.clone().lock_owned().await;
        if let Some((loaded, asked_at)) = &mut *slot {
            *asked_at = Instant::now();
            return Ok(loaded.clone());
        }
        let folder = self.download().await?;
        self.unload_when_idle();
        let loading = spawn_blocking(move || {
            let model = Lane::Brief.threads()?.install(|| M::load(&folder))?;
            let loaded = Arc::new(Loaded { model, threads: ByLane::default() });
            *slot = Some((loaded.clone(), Instant::now()));
            Ok(loaded)
        });
        loading.await.map_err(|error| self.stopped(&error))?
    }

    fn stopped(&self, error: &tokio::task::JoinError) -> damda_core::ModelError {
        rejected(format!("{} stopped: {error}", self.repo))
    }

    fn unload_when_idle(&self) {
        let loaded = Arc::downgrade(&self.loaded);
        tokio::spawn(async move {
            let mut wake = Instant::now() + IDLE;
            loop {
                tokio::time::sleep_until(wake).await;
                let Some(loaded) = loaded.upgrade() else { return };
                let mut slot = loaded.lock().await;
                match &*slot {
                    Some((_, used)) if used.elapsed() < IDLE => wake = *used + IDLE,
                    Some((loaded, _)) if Arc::strong_count(loaded) > 1 => wake += IDLE,
                    _ => {
                        // Freeing hundreds of megabytes and unmapping the weights takes a while.
                        let unloaded = slot.take();
                        spawn_blocking(move || drop(unloaded));
                        return;
                    }
                }
            }
        });
    }
}
