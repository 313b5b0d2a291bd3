//! The error of one attempt, together with its advice on retrying.

use std::time::Duration;

use damda_core::{ModelError, root_cause};

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) error: ModelError,
    /// How long the provider asked us to wait. `Duration::MAX` rules out a retry.
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    /// Rules out a retry, such as after a timeout that would only be waited out again.
    pub(crate) fn without_retry(self) -> Self {
        Self { retry_after: Some(Duration::MAX), ..self }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self { error, retry_after: None }
    }
}

/// Returns the root cause of a transport error. The URL is left out because it may hold a secret.
pub(super) fn cause_without_url(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}
