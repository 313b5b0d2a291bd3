//! Retries a request after a transient failure.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use damda_core::{ModelError, ModelErrorKind};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;

use super::error_body::ErrorBody;
use super::failure::Failure;

/// Jitter makes each delay up to twice as long as these.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(175))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter();
/// A person is waiting, so if the provider asks for a longer delay, its error is reported instead.
const MAX_DELAY: Duration = Duration::from_secs(30);

/// Runs `attempt`, and runs it up to `retries` more times while the provider is unavailable.
pub(crate) async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
    retries: u32,
    attempt: impl FnMut() -> F,
) -> Result<T, ModelError> {
    let backoff = BACKOFF.with_max_times(retries as usize);
    attempt.retry(backoff).adjust(next_delay).await.map_err(|failure| failure.error)
}

/// Returns `None` to stop retrying. `backoff` is `None` once the retries are used up.
fn next_delay(failure: &Failure, backoff: Option<Duration>) -> Option<Duration> {
    let backoff = backoff?;
    let delay = failure.retry_after.unwrap_or(backoff);
    (failure.error.kind() == ModelErrorKind::Unavailable && delay <= MAX_DELAY).then_some(delay)
}

/// Returns the delay that an error response asks for, in its headers or its body.
pub(super) fn retry_after(headers: &HeaderMap, body: &ErrorBody) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    if header("x-should-retry") == Some("false") {
        return Some(Duration::MAX);
    }
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some((date.as_second() - Timestamp::now().as_second()) as f64)
    };
    let secs = number("retry-after-ms")
        .map(|millis| millis / 1000.0)
        .or_else(|| number("retry-after"))
        .or_else(until_date)
        .or_else(|| body.retry_delay_secs())?;
    Some(Duration::try_from_secs_f64(secs.max(0.0)).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(kind: ModelErrorKind, retry_after: Option<Duration>) -> Failure {
        Failure { error: ModelError::new(kind, "failed"), retry_after }
    }

    #[test]
    fn every_way_of_asking_for_a_delay_is_understood() {
        let body = ErrorBody::parse(&json!({"error": {"details": [{}, {"retryDelay": "7s"}]}}));
        let delay = |name: &'static str, value: &str| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            retry_after(&headers, &body).unwrap()
        };
        assert_eq!(delay("retry-after", "2"), Duration::from_secs(2));
        assert_eq!(delay("retry-after-ms", "1500"), Duration::from_millis(1500));
        assert_eq!(delay("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Duration::ZERO);
        assert!(delay("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT") > MAX_DELAY);
        assert!(delay("retry-after", "1e300") > MAX_DELAY);
        assert!(delay("x-should-retry", "false") > MAX_DELAY);
        assert_eq!(delay("retry-after", "soon"), Duration::from_secs(7));
    }

    #[test]
    fn the_providers_delay_replaces_the_backoff_unless_it_is_too_long() {
        let backoff = Some(Duration::from_secs(1));
        let delay = |asked| next_delay(&failure(ModelErrorKind::Unavailable, asked), backoff);
        assert_eq!(delay(None), backoff);
        assert_eq!(delay(Some(MAX_DELAY)), Some(MAX_DELAY));
        assert_eq!(delay(Some(MAX_DELAY + Duration::from_secs(1))), None);
    }

    #[tokio::test]
    async fn only_an_unavailable_provider_is_retried_and_only_so_often() {
        let cases = [
            (ModelErrorKind::Unavailable, 2, 3),
            (ModelErrorKind::Unavailable, 0, 1),
            (ModelErrorKind::Rejected, 2, 1),
        ];
        for (kind, retries, expected) in cases {
            let mut attempts = 0;
            let attempt = || {
                attempts += 1;
                std::future::ready(Err::<(), _>(failure(kind, Some(Duration::ZERO))))
            };
            assert_eq!(with_retries(retries, attempt).await.unwrap_err().kind(), kind);
            assert_eq!(attempts, expected, "{kind:?} with {retries} retries");
        }
    }
}
