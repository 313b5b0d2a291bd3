//! Words a provider's errors. Each is one sentence that gives the remedy and holds no secret.

use damda_core::ModelErrorKind::{ContentPolicy, Rejected, Unauthorized, Unavailable};
use damda_core::{ModelError, ModelErrorKind};
use url::Url;

use super::failure::{Failure, cause_without_url};
use super::settings::ProviderSettings;
use crate::json::Malformed;
use crate::kind::ProviderKind;

const MAX_DETAIL_CHARS: usize = 300;
/// A longer value in a header or in the base URL's query is taken to be a key.
const MAX_PUBLIC_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct ErrorMessages<'a> {
    pub(crate) settings: &'a ProviderSettings,
}

impl ErrorMessages<'_> {
    /// Writes "the provider `NAME` HAPPENED (DETAIL); REMEDY".
    ///
    /// `detail` may be the provider's own text. In `remedy`, `{table}` stands for the provider's
    /// table in the configuration.
    pub(crate) fn error(
        self,
        kind: ModelErrorKind,
        happened: &str,
        detail: &str,
        remedy: &str,
    ) -> ModelError {
        let name = &self.settings.name;
        let detail = self.sanitize(detail);
        let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
        let remedy = remedy.replace("{table}", &format!("[providers.{name}]"));
        let summary = format!("the provider `{name}` {happened}");
        ModelError::new(kind, format!("{summary}{detail}; {remedy}")).with_summary(summary)
    }

    /// Makes the provider's text one short line with every known secret hidden.
    fn sanitize(self, detail: &str) -> String {
        let url = self.settings.base_url.as_ref();
        let mut secrets: Vec<String> = Vec::new();
        secrets.extend(self.settings.api_key().map(|key| key.expose().to_owned()));
        secrets.extend(url.and_then(Url::password).map(str::to_owned));
        secrets.extend(self.settings.cloud.secrets().map(str::to_owned));
        let headers = self.settings.headers.0.values().filter_map(|value| value.to_str().ok());
        let words = headers.flat_map(str::split_whitespace);
        secrets.extend(words.filter(|word| word.len() > MAX_PUBLIC_BYTES).map(str::to_owned));
        let query = url.into_iter().flat_map(Url::query_pairs).map(|(_, value)| value.into_owned());
        secrets.extend(query.filter(|value| value.len() > MAX_PUBLIC_BYTES));

        let mut detail = detail.split_whitespace().collect::<Vec<_>>().join(" ");
        for secret in secrets {
            detail = detail.replace(&secret, "[secret]");
        }
        detail.trim_end_matches('.').chars().take(MAX_DETAIL_CHARS).collect()
    }

    pub(crate) fn unsupported(self, action: &str, remedy: &str) -> ModelError {
        self.error(Rejected, &format!("cannot {action}"), "", remedy)
    }

    /// Describes a request that got no response.
    pub(super) fn unreachable(self, base_url: &Url, error: reqwest::Error) -> Failure {
        let is_timeout = error.is_timeout();
        if is_timeout && !error.is_connect() {
            return self.timed_out();
        }
        let origin = base_url.origin().ascii_serialization();
        let failure = Failure::from(self.error(
            Unavailable,
            &format!("could not be reached at {origin}"),
            &cause_without_url(error),
            "check that it is running, and base_url in {table}",
        ));
        if is_timeout { failure.without_retry() } else { failure }
    }

    /// Describes a connection that failed while the response was being read.
    pub(super) fn connection_lost(self, error: reqwest::Error) -> Failure {
        if error.is_timeout() {
            self.timed_out()
        } else {
            self.interrupted(&cause_without_url(error)).into()
        }
    }

    pub(crate) fn timed_out(self) -> Failure {
        let happened = format!("did not answer within {} s", self.settings.silence.as_secs());
        let remedy = "ask again, or raise timeout_secs in {table}";
        Failure::from(self.error(Unavailable, &happened, "", remedy)).without_retry()
    }

    pub(crate) fn interrupted(self, detail: &str) -> ModelError {
        self.error(Unavailable, "broke off its answer", detail, "ask again")
    }

    pub(crate) fn malformed(self, Malformed(detail): Malformed) -> ModelError {
        let happened = format!("did not answer in the {} protocol", self.settings.kind.name());
        self.error(
            Rejected,
            &happened,
            &detail,
            &format!("check kind and {}", self.base_url_hint()),
        )
    }

    pub(crate) fn content_policy(self, detail: &str) -> ModelError {
        self.error(
            ContentPolicy,
            "declined under its content policy",
            detail,
            "reword the request, or leave out what it objects to",
        )
    }

    /// The provider's own text is left out, because it often quotes part of the key.
    pub(super) fn unauthorized(self) -> ModelError {
        let kind = self.settings.kind;
        let own = self.settings.preset.and_then(|preset| preset.key_variables.first());
        let variable = own.map(String::as_str).or(kind.key_variables().first().copied());
        let variable = variable.map(|name| format!("in {name}, or ")).unwrap_or_default();
        let remedy = format!("set a valid one {variable}with api_key_env or api_key in {{table}}");
        match self.settings.api_key() {
            Some(_) => self.error(Unauthorized, "did not accept the API key", "", &remedy),
            None if kind == ProviderKind::Bedrock => self.error(
                Unauthorized,
                "did not accept the AWS credentials",
                "",
                "renew them, and check the region and this machine's clock",
            ),
            None if kind == ProviderKind::Vertex => self.error(
                Unauthorized,
                "did not accept the Google credentials",
                "",
                "renew them, and check the project and this machine's clock",
            ),
            None => self.error(Unauthorized, "needs an API key", "", &remedy),
        }
    }

    pub(super) fn base_url_hint(self) -> &'static str {
        match self.settings.kind {
            ProviderKind::OpenAiCompatible => "base_url in {table}, which usually ends in /v1",
            _ => "any base_url in {table}",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::secret::Secret;

    #[test]
    fn every_known_secret_is_hidden() {
        let mut settings = ProviderSettings::new("proxy", ProviderKind::OpenAiCompatible);
        settings.key = Ok(Secret::new("sk-77b1"));
        settings.base_url =
            "http://me:hunter2@localhost/v1?v=2026&token=0123456789abc".parse().ok();
        settings.cloud.variables.insert("AWS_SESSION_TOKEN".into(), "session==".into());
        let detail = "sk-77b1 hunter2\n0123456789abc  session== in 2026.";
        assert_eq!(
            ErrorMessages { settings: &settings }.sanitize(detail),
            "[secret] [secret] [secret] [secret] in 2026"
        );
    }
}
