//! Failures inside a model's files or arithmetic.

use damda_core::{ModelError, ModelErrorKind};

pub(crate) type Result<T, E = ModelError> = std::result::Result<T, E>;

pub(crate) fn rejected(message: impl std::fmt::Display) -> ModelError {
    ModelError::new(ModelErrorKind::Rejected, message.to_string())
}

/// For a downloaded file that cannot be used.
pub(crate) fn unreadable(path: &std::path::Path, cause: impl std::fmt::Display) -> ModelError {
    rejected(format!(
        "cannot use {} ({cause}); check that the model is of a supported family, or delete its \
         folder to download it again",
        path.display()
    ))
}
