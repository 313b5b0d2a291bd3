//! Runs blocking work off the async threads.

use crate::MediaError;
use crate::error::Result;

/// Runs `work` on Tokio's pool for blocking calls. A panic in it becomes an error.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(MediaError::decoder_failed)?
}

/// The number of cores, which bounds how many decoders run at once.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from)
}
