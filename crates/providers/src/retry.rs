//! Tries a request again while nothing of its answer has been shown.

use std::time::Duration;

use damda_core::{ModelError, ModelErrorKind};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::Provider;
use crate::failure::Failure;
use crate::wire::items;

const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A person is waiting, so a provider that asks for longer is reported instead.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(crate) fn requested_wait(headers: &HeaderMap, body: &Value) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    if header("x-should-retry") == Some("false") {
        return Some(Duration::MAX);
    }
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some((date.as_second() - Timestamp::now().as_second()) as f64)
    };
    let in_body = || {
        items(&body["error"]["details"])
            .find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok())
    };
    let secs = number("retry-after-ms")
        .map(|millis| millis / 1000.0)
        .or_else(|| number("retry-after"))
        .or_else(until_date)
        .or_else(in_body)?;
    Some(Duration::try_from_secs_f64(secs.max(0.0)).unwrap_or(Duration::MAX))
}

impl Provider {
    pub(crate) async fn retrying<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, ModelError> {
        let mut retries = 0;
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(failure) => self.wait_to_retry(failure, &mut retries).await?,
            }
        }
    }

    /// Gives the error back if it is not worth another try.
    pub(crate) async fn wait_to_retry(
        &self,
        Failure { error, wait }: Failure,
        retries: &mut u32,
    ) -> Result<(), ModelError> {
        let backoff =
            || (FIRST_WAIT * (1 << (*retries).min(5))).mul_f64(0.75 + fastrand::f64() / 2.0);
        let wait = wait.unwrap_or_else(backoff);
        if error.kind() != ModelErrorKind::Unavailable
            || *retries >= self.settings.retries
            || wait > LONGEST_WAIT
        {
            return Err(error);
        }
        *retries += 1;
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_way_of_asking_for_a_pause_is_understood() {
        let wait = |name: &'static str, value: &str| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            requested_wait(&headers, &json!({"error": {"details": [{}, {"retryDelay": "7s"}]}}))
                .unwrap()
        };
        assert_eq!(wait("retry-after", "2"), Duration::from_secs(2));
        assert_eq!(wait("retry-after-ms", "1500"), Duration::from_millis(1500));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Duration::ZERO);
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT") > LONGEST_WAIT);
        assert!(wait("retry-after", "1e300") > LONGEST_WAIT);
        assert!(wait("x-should-retry", "false") > LONGEST_WAIT);
        assert_eq!(wait("retry-after", "soon"), Duration::from_secs(7));
    }
}
