//! Why a turn gave no answer.

use std::time::Duration;

use damda_core::{ModelError, ModelErrorKind, units};
use damda_extract::Extraction;
use damda_memory::MemoryError;
use damda_store::StoreError;
use tokio_util::sync::CancellationToken;

pub(crate) type Result<T, E = TurnError> = std::result::Result<T, E>;

/// Why a turn gave no answer. The conversation stays usable after any of these.
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    /// There is no text and no usable attachment.
    #[error("there is nothing to answer: no text, and no attachment that could be used")]
    Empty,
    /// The new message alone is more than the model reads.
    #[error(
        "the message takes about {tokens} tokens and {model} has room for {room}; shorten it, \
         attach it as a file, or name a larger model"
    )]
    TooLong {
        /// The model's name.
        model: String,
        /// The message's size.
        tokens: u32,
        /// What the window leaves for it.
        room: u32,
    },
    /// The model wrote nothing.
    #[error("{0} gave an empty answer; ask again, or name another model")]
    NoAnswer(String),
    /// No reply satisfied the schema.
    #[error(
        "{model} gave no value that satisfies the schema ({problem}); loosen the schema, or name \
         another model"
    )]
    NoValue {
        /// The model's name.
        model: String,
        /// What was wrong with the last reply.
        problem: String,
    },
    /// The text does not give every value that the schema requires.
    #[error("{0}")]
    NotFound(Box<Incomplete>),
    /// The reply was only a file, and that could not be used.
    #[error("the file from {model} cannot be used ({problem}); ask again, or name another model")]
    BadFile {
        /// The model's name.
        model: String,
        /// What is wrong with the file.
        problem: String,
    },
    /// An earlier turn of the conversation did not end in time.
    #[error(
        "an earlier message in this conversation is still being answered; ask again when it is \
         done"
    )]
    Busy,
    /// The history that was sent ends with a reply that the conversation does not have.
    #[error(
        "the last assistant message is not in this conversation; send it as it was received, send \
         only what is new, or name another conversation"
    )]
    UnknownHistory,
    /// Nothing follows the last reply in the history that was sent.
    #[error("the last message is the assistant's; end with the message that is to be answered")]
    EndsWithReply,
    /// The idempotency key came with another request before.
    #[error("this idempotency key was used for another request; use a new key for each")]
    RetryKeyReused,
    /// The whole of a stateless prompt is more than the model reads.
    #[error(
        "the messages take more than the {room} tokens that {model} reads; send fewer, or name a \
         conversation so that they are summarized (if it reads more, set its context_tokens)"
    )]
    Overflow {
        /// The model's name.
        model: String,
        /// Its window.
        room: u32,
    },
    /// A daily limit is used up.
    #[error("the limit of {} is reached", .0.limit)]
    OverLimit(Exceeded),
    /// The owner has stored as much as they may.
    #[error(
        "this message needs {}, and {} of the {} that one person may store are in use \
         (storage.max_owner_bytes); delete a conversation, or ask the operator for more",
        units::bytes(*.needed), units::bytes(*.used), units::bytes(*.quota)
    )]
    OverQuota {
        /// The bytes that are stored.
        used: u64,
        /// Those that the turn would add.
        needed: u64,
        /// The most that may be stored.
        quota: u64,
    },
    /// A limit on cost is set, and cannot be kept with this model.
    #[error(
        "a limit on daily_cost_usd is set and {0} has no known price; add `prices = {{ input = 0.0, \
         output = 0.0 }}` to [models.\"{0}\"], with its US dollars for a million tokens"
    )]
    NoPrice(String),
    /// The caller stopped the turn.
    #[error("cancelled")]
    Cancelled,
    /// The model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Memory failed.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// Storage failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl TurnError {
    /// Whether the message itself was refused, and so would fail later prompts too.
    pub fn is_refusal(&self) -> bool {
        use ModelErrorKind::{ContentPolicy, ContextOverflow, FilesRefused, Rejected};
        match self {
            Self::TooLong { .. } | Self::Overflow { .. } => true,
            Self::Model(error) => matches!(
                (error.kind(), error.response()),
                (ContentPolicy | ContextOverflow | FilesRefused, _)
                    | (Rejected, Some((400 | 415 | 422, _)))
            ),
            _ => false,
        }
    }

    /// What a log may say of it. A provider's or a validator's own words can quote a message.
    pub fn for_log(&self) -> String {
        match self {
            Self::Model(error) | Self::Memory(MemoryError::Model(error))
                if error.kind() != ModelErrorKind::Unauthorized =>
            {
                error.summary().to_owned()
            }
            Self::NoValue { model, .. } => {
                format!("{model} gave no value that satisfies the schema")
            }
            Self::NotFound(_) => "a value that the schema requires was not found".into(),
            other => other.to_string(),
        }
    }
}

/// A limit that has been reached.
#[derive(Debug)]
pub struct Exceeded {
    /// `key` or `user`.
    pub whose: &'static str,
    /// The limit, with its unit and its setting.
    pub limit: String,
    /// Until there is room again.
    pub wait: Duration,
}

/// What was found of a schema whose required values are not all in the text.
#[derive(Debug, Clone)]
pub struct Incomplete {
    /// The values that were found, and those that were not.
    pub extraction: Extraction,
    /// Whether a file could not be read, so that another try may find more.
    pub has_unread_files: bool,
}

impl Incomplete {
    /// Which values are missing, and why.
    pub fn names_of_missing(&self) -> String {
        format!("no value for {}", damda_extract::listed(&self.extraction.missing))
    }
}

impl std::fmt::Display for Incomplete {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.names_of_missing())?;
        if self.extraction.has_values() {
            write!(out, "; the rest is {}", self.extraction.value)?;
        }
        Ok(())
    }
}

pub(crate) async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = cancel.cancelled() => Err(TurnError::Cancelled),
        result = work => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model_error(kind: ModelErrorKind, status: u16) -> TurnError {
        let error = ModelError::new(kind, "the provider refused (it quoted: my secret); retry");
        error.with_summary("the provider refused").with_response(status, None).into()
    }

    #[test]
    fn a_log_gets_none_of_the_providers_words() {
        assert_eq!(model_error(ModelErrorKind::Rejected, 400).for_log(), "the provider refused");
    }

    #[test]
    fn only_a_failure_that_the_message_caused_is_a_refusal() {
        for (kind, status, is_refusal) in [
            (ModelErrorKind::Rejected, 400, true),
            (ModelErrorKind::ContentPolicy, 403, true),
            (ModelErrorKind::Rejected, 404, false),
            (ModelErrorKind::Unauthorized, 401, false),
            (ModelErrorKind::Unavailable, 503, false),
        ] {
            assert_eq!(model_error(kind, status).is_refusal(), is_refusal, "{kind:?} {status}");
        }
    }
}
