//! At most one task for each subject, and one job waiting for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Past this many subjects, work is left to each one's next turn.
const MAX_SUBJECTS: usize = 4096;

/// Each subject that has a task, with the job that the task has yet to begin.
pub(super) struct PendingJobs<K, J>(Mutex<HashMap<K, Option<J>>>);

impl<K, J> Default for PendingJobs<K, J> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, J> PendingJobs<K, J> {
    fn jobs(&self) -> MutexGuard<'_, HashMap<K, Option<J>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `job` is given the one that it replaces. Gives whether the subject needs a task.
    pub(super) fn put(&self, subject: K, job: impl FnOnce(Option<J>) -> J) -> bool {
        let mut jobs = self.jobs();
        if jobs.len() >= MAX_SUBJECTS {
            return false;
        }
        let earlier = jobs.remove(&subject);
        let is_new = earlier.is_none();
        jobs.insert(subject, Some(job(earlier.flatten())));
        is_new
    }

    /// With nothing to give, the subject's task is taken to have ended.
    pub(super) fn take(&self, subject: &K) -> Option<J> {
        let mut jobs = self.jobs();
        jobs.get_mut(subject).and_then(Option::take).or_else(|| jobs.remove(subject).flatten())
    }
}
