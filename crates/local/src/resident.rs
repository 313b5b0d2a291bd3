//! Keeps a model in memory while it is in use, and runs it off the async threads.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use crate::Hub;
use crate::error::{Result, rejected};
use crate::nn::read_json;

const CONFIG: &str = "config.json";
const IDLE: Duration = Duration::from_secs(600);

/// A model that loads from a folder of downloaded files.
pub(crate) trait Load: Send + Sized + 'static {
    /// The family's name, for error messages.
    const FAMILY: &'static str;
    /// The values of `model_type` in `config.json` that it loads. A family without that file lists
    /// none.
    const ARCHITECTURES: &'static [&'static str];
    const FILES: &'static [&'static str];

    fn load(folder: &Path) -> Result<Self>;
}

/// Lets a running job notice that its caller was cancelled. Dropping it sets the flag.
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
///
/// Jobs run one at a time, since each already uses every core.
pub(crate) struct Resident<M> {
    hub: Hub,
    repo: String,
    loaded: Arc<Mutex<Slot<M>>>,
}

/// The model, and when it was last used.
type Slot<M> = Option<(Loaded<M>, Instant)>;

struct Loaded<M> {
    model: M,
    /// A job runs inside this pool. From outside, each of a token's hundreds of matrix products
    /// would wake a thread and wait for it. Each model has its own pool, so that its work does not
    /// delay a search or a resize.
    threads: ThreadPool,
}

fn architecture(folder: &Path) -> Result<String> {
    let config: serde_json::Value = read_json(&folder.join(CONFIG))?;
    Ok(config["model_type"].as_str().unwrap_or("unnamed").into())
}

impl<M: Load> Resident<M> {
    pub(crate) fn new(hub: Hub, repo: &str) -> Self {
        Self { hub, repo: repo.to_owned(), loaded: Arc::default() }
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

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut M, &Cancellation) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut slot = self.loaded.clone().lock_owned().await;
        let mut folder = std::path::PathBuf::new();
        if slot.is_none() {
            folder = self.download().await?;
            self.unload_when_idle();
        }
        let cancel_on_drop = Cancellation(Arc::default());
        let cancellation = Cancellation(cancel_on_drop.0.clone());
        let task = spawn_blocking(move || {
            let Loaded { mut model, threads } = match slot.take() {
                Some((loaded, _)) => loaded,
                None => {
                    let threads = ThreadPoolBuilder::new().build().map_err(rejected)?;
                    Loaded { model: threads.install(|| M::load(&folder))?, threads }
                }
            };
            let result = threads.install(|| job(&mut model, &cancellation));
            *slot = Some((Loaded { model, threads }, Instant::now()));
            result
        });
        task.await.map_err(|error| rejected(format!("{} stopped: {error}", self.repo)))?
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
