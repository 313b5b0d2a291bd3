//! Keeps long calculations off the runtime's threads.

use crate::MemoryError;
use crate::error::Result;

pub(crate) async fn compute<T: Send + 'static>(
    is_brief: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if is_brief {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| MemoryError::Storage(format!("search stopped: {error}")))
}
