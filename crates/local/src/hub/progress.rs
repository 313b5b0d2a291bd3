//! Reports how far a download has come.

use std::sync::Arc;

/// Receives reports on a download's progress.
pub trait Progress: Send + Sync {
    /// `done` of the model's `total` bytes are on disk. The last call has `done == total`.
    fn update(&self, repo: &str, done: u64, total: u64);
}

/// Adds up the progress of a model's files.
pub(super) struct Reporter {
    progress: Option<Arc<dyn Progress>>,
    repo: String,
    total: u64,
    /// The bytes of the files that are complete.
    finished: u64,
}

impl Reporter {
    pub(super) fn new(progress: Option<Arc<dyn Progress>>, repo: &str, total: u64) -> Self {
        Self { progress, repo: repo.to_owned(), total, finished: 0 }
    }

    /// Reports that `bytes` of the current file are on disk. Only `finish` reports the total.
    pub(super) fn update_file(&self, bytes: u64) {
        self.report((self.finished + bytes).min(self.total - 1));
    }

    pub(super) fn finish_file(&mut self, size: u64) {
        self.finished += size;
    }

    pub(super) fn finish(self) {
        self.report(self.total);
    }

    fn report(&self, done: u64) {
        if let Some(progress) = &self.progress {
            progress.update(&self.repo, done, self.total);
        }
    }
}
