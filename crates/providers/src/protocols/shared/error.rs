//! The ways in which a reply can fail after its HTTP status said that it succeeded.

use damda_core::ModelError;
use serde_json::{Value, json};

use crate::http::{ErrorMessages, RequestFacts, classify_error_event};
use crate::json::Malformed;

#[derive(Debug)]
pub(crate) enum ReplyError {
    /// The reply does not follow the protocol.
    Malformed(Malformed),
    /// The provider reported this error inside the reply.
    Reported(Value),
    /// The reply stopped before its end, for this reason.
    Incomplete(String),
    /// The content policy left no answer. This holds the provider's reason, if it gave one.
    Filtered(String),
}

impl ReplyError {
    pub(crate) fn reported(message: &str) -> Self {
        Self::Reported(json!({"message": message}))
    }

    pub(crate) fn into_model_error(
        self,
        messages: ErrorMessages<'_>,
        facts: RequestFacts<'_>,
    ) -> ModelError {
        match self {
            Self::Malformed(problem) => messages.malformed(problem),
            Self::Reported(event) => classify_error_event(messages, &event, facts),
            Self::Incomplete(reason) => messages.interrupted(&reason),
            Self::Filtered(reason) => messages.content_policy(&reason),
        }
    }
}

impl From<Malformed> for ReplyError {
    fn from(problem: Malformed) -> Self {
        Self::Malformed(problem)
    }
}
