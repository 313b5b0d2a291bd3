//! How memory fails.

use damda_core::ModelError;

pub(crate) type Result<T, E = MemoryError> = std::result::Result<T, E>;

/// A failure of memory. None of them loses a message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// The database failed.
    #[error("{0}")]
    Storage(String),
    /// The database's server does not answer now, and may later.
    #[error("{0}")]
    Unavailable(String),
    /// The disk is full.
    #[error("{}", damda_store::StoreError::Full)]
    Full,
    /// What was given cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The summary or embedding model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl From<damda_store::StoreError> for MemoryError {
    fn from(error: damda_store::StoreError) -> Self {
        match error {
            damda_store::StoreError::Unavailable(cause) => Self::Unavailable(cause),
            damda_store::StoreError::Full => Self::Full,
            other => Self::Storage(other.to_string()),
        }
    }
}

pub(crate) fn model_failed(message: String) -> MemoryError {
    ModelError::new(damda_core::ModelErrorKind::Rejected, message).into()
}
