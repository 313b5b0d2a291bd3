//! Why a file was not taken.

use damda_core::units;
use serde::{Deserialize, Serialize};

use crate::Format;

pub(crate) type Result<T, E = MediaError> = std::result::Result<T, E>;

/// Why a file could not be fitted. Each message reads well after the file's name and a colon.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MediaError {
    /// Attachments are turned off in the settings.
    #[error("attachments are turned off (multimodal.enabled)")]
    Disabled,
    /// The file could not be read, or a working copy not written.
    #[error("{0}")]
    Io(String),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file is of a kind that cannot be read.
    #[error("{0}")]
    Unsupported(String),
    /// The file is not what its format requires.
    #[error("not readable as {format}: {cause}")]
    Damaged {
        /// What the file was taken for.
        format: Format,
        /// What is wrong with it.
        cause: String,
    },
    /// The document needs a password.
    #[error("the document is locked with a password; send a copy without one")]
    Locked,
    /// The file passes a limit on what is taken in.
    #[error("{actual} is over the limit of {allowed}")]
    OverLimit {
        /// The file's figure, with its unit.
        actual: String,
        /// The limit, with its unit and the setting that holds it, if any.
        allowed: String,
    },
    /// The file is valid, but no form of it meets the receiver's limits. Offer a link instead.
    #[error("it does not fit the receiver: {reason}")]
    DoesNotFit {
        /// The limit that could not be met.
        reason: String,
    },
    /// Only FFmpeg can read or convert the file.
    #[error("{0} needs FFmpeg; install it (`apt install ffmpeg` or `brew install ffmpeg`)")]
    NeedsFfmpeg(String),
    /// The speech or vision model failed, or there is none.
    #[error("{0}")]
    Model(String),
    /// A decoder crashed, ran out of memory or passed its deadline.
    #[error("the decoder {0}")]
    Decoder(String),
    /// The URL could not be fetched.
    #[error("could not be fetched: {0}")]
    Fetch(String),
    /// Only in a [`Check`](crate::Check): decoders work, but are not wholly confined.
    #[error("{0}")]
    NoSandbox(String),
}

impl MediaError {
    pub(crate) fn damaged(format: Format, cause: impl std::fmt::Display) -> Self {
        Self::Damaged { format, cause: cause.to_string() }
    }

    pub(crate) fn decoder_failed(cause: impl std::fmt::Display) -> Self {
        Self::Decoder(format!("failed: {cause}"))
    }

    pub(crate) fn does_not_fit(reason: impl Into<String>) -> Self {
        Self::DoesNotFit { reason: reason.into() }
    }

    pub(crate) fn over(actual: impl Into<String>, allowed: impl Into<String>) -> Self {
        Self::OverLimit { actual: actual.into(), allowed: allowed.into() }
    }
}

impl From<std::io::Error> for MediaError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::Io("no such file".into()),
            _ => Self::Io(error.to_string()),
        }
    }
}

impl From<damda_core::ModelError> for MediaError {
    fn from(error: damda_core::ModelError) -> Self {
        Self::Model(error.to_string())
    }
}

/// Formats a size with its exact bytes, so that it does not look equal to a nearby limit.
pub(crate) fn exact_size(bytes: u64) -> String {
    if bytes < 1000 {
        units::bytes(bytes)
    } else {
        format!("{} ({bytes} bytes)", units::bytes(bytes))
    }
}
