//! Finds models in the standard Hugging Face cache, and downloads those that are missing.
//!
//! The `hf-hub` crate is not used. Version 1.0 requires `hf-xet` and adds 44 crates to the build,
//! and version 0.5 needs a second version of reqwest with another TLS provider.

mod client;
mod download;
mod progress;
mod segment;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use damda_core::{ModelError, ModelErrorKind};
use tokio::task::spawn_blocking;

pub use progress::Progress;

use crate::error::{Result, rejected};
use client::{Cause, Client};
use segment::is_safe_segment;

/// Where models come from, and where they are kept.
#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    progress: Option<Arc<dyn Progress>>,
}

impl Hub {
    /// Keeps models in `cache`, usually `~/.cache/huggingface/hub`, in the layout that Hugging
    /// Face's own tools use.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            endpoint: "https://huggingface.co".into(),
            token: None,
            offline: false,
            progress: None,
        }
    }

    /// Downloads from a mirror instead.
    #[must_use]
    pub fn with_endpoint(mut self, endpoint: &str) -> Self {
        endpoint.trim_end_matches('/').clone_into(&mut self.endpoint);
        self
    }

    /// Authenticates with a Hugging Face access token, which gated and private models need. A blank
    /// token counts as none.
    ///
    /// The token is sent only to the endpoint's own origin, and never follows a redirect to another.
    #[must_use]
    pub fn with_token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into().trim().to_owned()).filter(|token| !token.is_empty());
        self
    }

    /// Makes a missing model an error instead of a download.
    #[must_use]
    pub fn with_offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// Reports downloads to `progress`.
    #[must_use]
    pub fn with_progress(mut self, progress: Arc<dyn Progress>) -> Self {
        self.progress = Some(progress);
        self
    }

    /// The folder that holds all of `files`, if there is one. A `repo` may itself be a folder.
    pub(crate) fn cached(&self, repo: &str, files: &[&str]) -> Option<PathBuf> {
        let folder = if Path::new(repo).is_absolute() {
            PathBuf::from(repo)
        } else {
            let root = self.root(repo).ok()?;
            root.join("snapshots")
                .join(std::fs::read_to_string(root.join("refs/main")).ok()?.trim())
        };
        files.iter().all(|file| folder.join(file).is_file()).then_some(folder)
    }

    /// Does the same as [`cached`](Self::cached), but off the async threads.
    pub(crate) async fn look_up(
        &self,
        repo: &str,
        files: &'static [&'static str],
    ) -> Option<PathBuf> {
        let hub = self.clone();
        let repo = repo.to_owned();
        spawn_blocking(move || hub.cached(&repo, files)).await.ok()?
    }

    /// The folder that holds all of `files`. The network is used only if one is missing.
    pub(crate) async fn fetch(
        &self,
        repo: &str,
        files: &'static [&'static str],
        reports_progress: bool,
    ) -> Result<PathBuf> {
        if let Some(folder) = self.look_up(repo, files).await {
            return Ok(folder);
        }
        if Path::new(repo).is_absolute() {
            return Err(rejected(format!(
                "the model folder {repo} must hold {}",
                files.join(", ")
            )));
        }
        if self.offline {
            return Err(rejected(format!(
                "{repo} is not downloaded and downloads are off; unset HF_HUB_OFFLINE and run \
                 `damda models pull`"
            )));
        }
        let root = self.root(repo)?;
        let progress = self.progress.clone().filter(|_| reports_progress);
        let client = Client::new(&self.endpoint, self.token.as_deref(), repo).await;
        let client = client.map_err(|cause| explain(repo, cause))?;
        let snapshot = download::snapshot(&client, repo, files, &root, progress).await;
        snapshot.map_err(|cause| explain(repo, cause))
    }

    fn root(&self, repo: &str) -> Result<PathBuf> {
        match repo.split_once('/') {
            Some((publisher, name)) if is_safe_segment(publisher) && is_safe_segment(name) => {
                Ok(self.cache.join(format!("models--{publisher}--{name}")))
            }
            _ => Err(rejected(format!(
                "`{repo}` is not a Hugging Face model; write it as PUBLISHER/NAME"
            ))),
        }
    }
}

/// Where to keep what is made from a downloaded snapshot. It is inside the repository's folder, so
/// that it is deleted with the model. A folder of the user's own has none, since its files may change.
pub(crate) fn converted_folder(snapshot: &Path) -> Option<PathBuf> {
    let root = snapshot.parent().filter(|parent| parent.ends_with("snapshots"))?.parent()?;
    root.join("refs").is_dir().then_some(root.join("damda").join(snapshot.file_name()?))
}

/// Adds the model's name and a remedy to a cause that does not have them yet.
fn explain(repo: &str, cause: Cause) -> ModelError {
    match cause.downcast::<ModelError>() {
        Ok(explained) => *explained,
        Err(cause) => {
            let cause = damda_core::root_cause(&*cause);
            let message = format!(
                "could not download {repo} ({cause}); check the network and free disk space, then \
                 run `damda models pull` to resume"
            );
            ModelError::new(ModelErrorKind::Unavailable, message)
        }
    }
}
