//! How a model fails, and the wording of causes.

use std::time::Duration;

use crate::Usage;

/// A model's failure, in one sentence that holds the remedy and no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
    summary: Option<String>,
    response: Option<(u16, Option<Duration>)>,
    broken_calls: Vec<Usage>,
}

/// What a caller can do about a [`ModelError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The key is missing or wrong.
    Unauthorized,
    /// The model cannot be reached or is busy; trying later may work.
    Unavailable,
    /// The prompt is longer than the model's window.
    ContextOverflow,
    /// The same request would fail again.
    Rejected,
    /// The provider's content policy forbids the request. Nothing tries it again.
    ContentPolicy,
    /// The model does not take a kind of file that it was thought to.
    FilesRefused,
    /// The provider's native mode for JSON does not take the schema.
    SchemaRefused,
}

impl ModelError {
    /// A failure of the given kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            summary: None,
            response: None,
            broken_calls: Vec::new(),
        }
    }

    /// For Damda's own crates, as is [`summary`](Self::summary).
    #[doc(hidden)]
    #[must_use]
    pub fn with_summary(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// What happened, without the provider's own words, which may quote a message.
    #[doc(hidden)]
    pub fn summary(&self) -> &str {
        self.summary.as_ref().unwrap_or(&self.message)
    }

    /// For Damda's own crates, as is [`response`](Self::response); not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_response(self, status: u16, wait: Option<Duration>) -> Self {
        Self { response: Some((status, wait)), ..self }
    }

    /// The provider's HTTP status and the pause that it asked for, where they concern the request
    /// and not the account.
    #[doc(hidden)]
    pub fn response(&self) -> Option<(u16, Option<Duration>)> {
        self.response
    }

    /// For Damda's own crates, as is [`broken_calls`](Self::broken_calls).
    #[doc(hidden)]
    #[must_use]
    pub fn after_broken_calls(self, broken_calls: Vec<Usage>) -> Self {
        Self { broken_calls, ..self }
    }

    /// What is known of the tokens of each reply that began and broke off.
    #[doc(hidden)]
    pub fn broken_calls(&self) -> &[Usage] {
        &self.broken_calls
    }

    /// What a caller can do about it.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }
}

/// The cause that names the problem; a network error's outer ones only repeat the URL.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
