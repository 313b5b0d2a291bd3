//! Finds models in the standard Hugging Face cache, and downloads those that are missing.

mod download;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Result, rejected};

/// Is told how a download goes.
pub trait Progress: Send + Sync {
    /// `done` of the model's `total` bytes are on disk. The last call has `done == total`.
    fn update(&self, repo: &str, done: u64, total: u64);
}

/// Where models come from, and where they are kept.
#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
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

    /// The folder that holds all of `files`. The network is used only if one is missing.
    pub(crate) async fn fetch(
        &self,
        repo: &str,
        files: &[&str],
        is_shown: bool,
    ) -> Result<PathBuf> {
        if let Some(folder) = self.cached(repo, files) {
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
        let progress = self.progress.clone().filter(|_| is_shown);
        download::snapshot(&Self { progress, ..self.clone() }, repo, files).await
    }

    fn root(&self, repo: &str) -> Result<PathBuf> {
        match repo.split_once('/') {
            Some((publisher, name)) if is_plain(publisher) && is_plain(name) => {
                Ok(self.cache.join(format!("models--{publisher}--{name}")))
            }
            _ => Err(rejected(format!(
                "`{repo}` is not a Hugging Face model; write it as PUBLISHER/NAME"
            ))),
        }
    }
}

/// Whether `text` is safe as one segment of a path and of a URL.
fn is_plain(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
