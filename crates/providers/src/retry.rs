//! Tries a request again while nothing of its answer has been shown.

use std::time::Duration;

use damda_core::{ModelError, ModelErrorKind};
use reqwest::header::HeaderMap;

const RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A person is waiting, so a provider that asks for longer is reported instead.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub(crate) struct Failure {
    pub(crate) error: ModelError,
    /// How long the provider asked to be left alone.
    pub(crate) wait: Option<Duration>,
}

impl Failure {
    /// For a failure that trying again would only repeat at length.
    pub(crate) fn lasting(error: ModelError) -> Self {
        Self { error, wait: Some(Duration::MAX) }
    }
}

pub(crate) fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let secs =
        number("retry-after-ms").map(|millis| millis / 1000.0).or_else(|| number("retry-after"))?;
    Duration::try_from_secs_f64(secs).ok()
}

pub(crate) async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
    attempt: impl Fn() -> F,
) -> Result<T, ModelError> {
    let mut retries = 0;
    loop {
        let Failure { error, wait } = match attempt().await {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        let wait = wait.unwrap_or_else(|| {
            (FIRST_WAIT * 2u32.pow(retries)).mul_f64(0.75 + fastrand::f64() / 2.0)
        });
        if error.kind() != ModelErrorKind::Unavailable || retries == RETRIES || wait > LONGEST_WAIT
        {
            return Err(error);
        }
        retries += 1;
        tokio::time::sleep(wait).await;
    }
}
