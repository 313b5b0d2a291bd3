//! How storage fails.

use std::io::ErrorKind;
use std::path::PathBuf;

use rusqlite::ErrorCode;

/// The result of a storage operation.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A storage failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The database could not be opened.
    #[error("cannot open the database {}: {cause}", path.display())]
    Open {
        /// The database file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A later release wrote the database.
    #[error(
        "the database has format {found}, and this Damda reads up to {supported}; upgrade Damda"
    )]
    TooNew {
        /// The database's format.
        found: usize,
        /// The newest format known here.
        supported: usize,
    },
    /// A query failed.
    #[error("the database failed: {0}")]
    Database(String),
    /// A server does not answer now, and may later.
    #[error("{0}")]
    Unavailable(String),
    /// Nothing more can be stored until the operator makes room.
    #[error("the disk is full, so nothing more can be stored; free some space, and try again")]
    Full,
    /// PostgreSQL rolled the change back, and it can be run again.
    #[error("PostgreSQL gave up the change to end a deadlock")]
    Deadlock,
    /// The operator must change something first; the message says what.
    #[error("{0}")]
    Refused(String),
    /// A file or folder could not be used.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// An imported message has a known id and other content.
    #[error("its id is already used in that conversation, for other content")]
    Conflict {
        /// Its place in the import, from 0.
        index: usize,
    },
    /// The owner has another conversation with that name or id.
    #[error("another conversation has that name")]
    NameTaken,
    /// Another turn of the conversation holds the idempotency key.
    #[error("a turn with this idempotency key has just been accepted; ask again")]
    RetryKeyTaken,
    /// The turn is no longer this process's to finish.
    #[error("the turn was given up, because it stalled or its conversation was deleted; ask again")]
    LeaseLost,
}

impl StoreError {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |cause| match Self::is_lack_of_room(&cause) {
            true => Self::Full,
            false => Self::File { path: path.into(), cause },
        }
    }

    /// Whether a write failed for want of space.
    pub fn is_lack_of_room(error: &std::io::Error) -> bool {
        use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::from(&error)
    }
}

impl From<&rusqlite::Error> for StoreError {
    fn from(error: &rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::SystemIoFailure | ErrorCode::OperationAborted) => Self::Unavailable(
                format!("the database failed ({error}); its disk may be full or failing"),
            ),
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Database(format!("a stored value is not readable: {error}"))
    }
}
