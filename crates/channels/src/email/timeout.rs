//! The deadline for one exchange with a mail server.

use std::time::Duration;

use damda_core::channel::ChannelFault;

use crate::error::Result;

const TIMEOUT: Duration = Duration::from_secs(300);

/// Fails with an error of the kind `on_timeout` if the exchange takes too long.
pub(super) async fn with_timeout<T>(
    on_timeout: ChannelFault,
    exchange: impl Future<Output = Result<T>>,
) -> Result<T> {
    let outcome = tokio::time::timeout(TIMEOUT, exchange).await;
    outcome.map_err(|_| on_timeout.because("the mail server did not answer in time"))?
}
