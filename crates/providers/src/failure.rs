//! Any provider's failure, as its kind and one sentence with the remedy.

use std::time::Duration;

use damda_core::ModelErrorKind::{
    ContentPolicy, ContextOverflow, FilesRefused, Rejected, SchemaRefused, Unauthorized,
    Unavailable,
};
use damda_core::{ModelError, ModelErrorKind, root_cause};
use reqwest::Response;
use serde_json::Value;
use url::Url;

use crate::retry::requested_wait;
use crate::{Provider, ProviderKind};

const MAX_DETAIL_CHARS: usize = 300;

// Few of these failures have a code of their own, so they are known by their words.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
];
const POLICY: &[&str] = &[
    "content_policy",
    "content policy",
    "moderation_blocked",
    "content_filter",
    "safety system",
    "usage polic",
    "policy_violation",
    "bio_policy",
];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend limit",
    "spend cap",
    "usage limit",
    "perday",
];
const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "authentication failed",
    "unrecognizedclient",
    "invalidsignature",
    "expiredtoken",
];
const SCHEMA: &[&str] = &[
    "schema",
    "response_format",
    "output_config",
    "outputconfig",
    "structured output",
    "json mode",
    "grammar",
];
const FILES: &[&str] =
    &["image", "multimodal", "vision", "audio", "video", "pdf", "document", "content[]"];

/// An error, and whether to try again.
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

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self { error, wait: None }
    }
}

/// What a request held, which narrows down what its refusal can mean.
#[derive(Clone, Copy)]
pub(crate) struct Sent<'a> {
    pub(crate) model: &'a str,
    pub(crate) has_files: bool,
    pub(crate) has_schema: bool,
    pub(crate) has_sampling: bool,
}

impl<'a> Sent<'a> {
    pub(crate) fn to(model: &'a str) -> Self {
        Self { model, has_files: false, has_schema: false, has_sampling: false }
    }
}

impl Provider {
    /// "`name` `happened` (`detail`); `remedy`", with the provider's own words made safe to show.
    pub(crate) fn error(
        &self,
        kind: ModelErrorKind,
        happened: &str,
        detail: &str,
        remedy: &str,
    ) -> ModelError {
        let (name, url) = (&self.settings.name, self.settings.base_url.as_ref());
        let mut detail = detail.split_whitespace().collect::<Vec<_>>().join(" ");
        let in_query =
            url.into_iter().flat_map(Url::query_pairs).map(|(_, value)| value.into_owned());
        let secrets = self
            .key()
            .map(|key| key.expose())
            .into_iter()
            .chain(url.and_then(Url::password))
            .chain(self.settings.aws.secrets());
        for secret in secrets.map(str::to_owned).chain(in_query.filter(|value| value.len() > 12)) {
            detail = detail.replace(&secret, "[secret]");
        }
        let detail: String = detail.trim_end_matches('.').chars().take(MAX_DETAIL_CHARS).collect();
        let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
        let remedy = remedy.replace("{table}", &format!("[providers.{name}]"));
        ModelError::new(kind, format!("the provider `{name}` {happened}{detail}; {remedy}"))
    }

    pub(crate) fn unreachable(&self, base_url: &Url, error: reqwest::Error) -> Failure {
        if error.is_timeout() && !error.is_connect() {
            return self.broken(error);
        }
        let happened =
            format!("could not be reached at {}", base_url.origin().ascii_serialization());
        let timed_out = error.is_timeout();
        let error = self.error(
            Unavailable,
            &happened,
            &innermost(error),
            "check that it is running, and base_url in {table}",
        );
        if timed_out { Failure::lasting(error) } else { error.into() }
    }

    /// The connection failed after it was made.
    pub(crate) fn broken(&self, error: reqwest::Error) -> Failure {
        if error.is_timeout() { self.silent() } else { self.interrupted(&innermost(error)) }
    }

    pub(crate) fn silent(&self) -> Failure {
        let happened = format!("did not answer within {} s", self.settings.silence.as_secs());
        Failure::lasting(self.error(
            Unavailable,
            &happened,
            "",
            "ask again, or raise timeout_secs in {table}",
        ))
    }

    pub(crate) fn interrupted(&self, detail: &str) -> Failure {
        self.error(Unavailable, "broke off its answer", detail, "ask again").into()
    }

    pub(crate) fn garbled(&self) -> ModelError {
        let happened = format!("did not answer in the {} protocol", self.kind().name());
        self.error(Rejected, &happened, "", &format!("check kind and {}", self.address_hint()))
    }

    pub(crate) fn declined(&self, detail: &str) -> ModelError {
        self.error(
            ContentPolicy,
            "declined under its content policy",
            detail,
            "reword the request, or leave out what it objects to",
        )
    }

    fn address_hint(&self) -> &'static str {
        match self.kind() {
            ProviderKind::OpenAiCompatible => "base_url in {table}, which usually ends in /v1",
            _ => "any base_url in {table}",
        }
    }

    pub(crate) async fn refusal(&self, response: Response, sent: Sent<'_>) -> Failure {
        let (status, headers) = (response.status(), response.headers().clone());
        let bytes = self.bytes(response, 64 << 10).await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let name = headers.get("x-amzn-errortype").and_then(|name| name.to_str().ok());
        let happened = format!(
            "answered {}",
            status.canonical_reason().map_or(status.as_u16().to_string(), |_| status.to_string())
        );
        let error =
            self.classify(status.as_u16(), &happened, &body, name.unwrap_or_default(), sent);
        let wait = requested_wait(&headers, &body);
        let error = match error.response() {
            Some((status, _)) => error.with_response(status, wait),
            None => error,
        };
        Failure { error, wait }
    }

    /// An error inside a stream, which has no status of its own.
    pub(crate) fn failed_midway(&self, event: &Value, sent: Sent<'_>) -> Failure {
        let words = event.to_string().to_lowercase();
        let is_permanent =
            ["invalid", "validation", "policy"].iter().any(|sign| words.contains(sign));
        let status = event["error"]["code"].as_u64().and_then(|code| code.try_into().ok());
        let status = status
            .filter(|status| (400..600).contains(status))
            .unwrap_or(if is_permanent { 400 } else { 503 });
        self.classify(status, "broke off its answer", event, "", sent).into()
    }

    fn classify(
        &self,
        status: u16,
        happened: &str,
        body: &Value,
        name: &str,
        sent: Sent<'_>,
    ) -> ModelError {
        let places = [
            &body["error"]["message"],
            &body["error"],
            &body["message"],
            &body["Message"],
            &body["detail"],
            &body["err_msg"],
        ];
        let detail = places.into_iter().find_map(Value::as_str).unwrap_or_default();
        // A name such as `gpt-audio` would pass for a sign.
        let mut words = format!("{name} {body}").to_lowercase();
        if sent.model.contains(['-', ':']) {
            words = words.replace(&sent.model.to_lowercase(), "");
        }
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let (table, is_invalid) = (
            format!("[models.\"{}\"]", self.name_of(sent.model)),
            matches!(status, 400 | 415 | 422 | 500 | 501),
        );
        let (kind, remedy) = match status {
            _ if status == 401 || says(BAD_KEY) => return self.unauthorized(),
            402 | 429 | 400 if status == 402 || says(NO_CREDIT) => {
                return self.error(
                    Rejected,
                    happened,
                    detail,
                    "check the account's credit and limits",
                );
            }
            408 | 409 | 429 => (Unavailable, "try again later".into()),
            _ if says(OVERFLOW) || status == 413 => {
                let remedy = format!("set the model's real window as context_tokens in {table}");
                return self.error(ContextOverflow, "found the prompt too long", detail, &remedy);
            }
            ..500 if says(POLICY) => return self.declined(detail),
            403 => (Rejected, "check that the credentials for {table} may use this model".into()),
            404 if self.kind() == ProviderKind::Ollama => {
                (Rejected, format!("run `ollama pull {}`", sent.model))
            }
            300..400 | 404 | 405 => {
                (Rejected, format!("check the model's name, and {}", self.address_hint()))
            }
            _ if is_invalid && sent.has_schema && says(SCHEMA) => {
                (SchemaRefused, "name a model that takes a schema".into())
            }
            _ if is_invalid && sent.has_files && says(FILES) => {
                (FilesRefused, format!("say what the model takes with `input` in {table}"))
            }
            500 | 502.. => (Unavailable, "try again later".into()),
            _ => (Rejected, "check the model's name and its settings".into()),
        };
        self.error(kind, happened, detail, &remedy).with_response(status, None)
    }

    /// The provider's own words are left out, since they tend to quote part of the key.
    fn unauthorized(&self) -> ModelError {
        let usual = self
            .kind()
            .key_variables()
            .first()
            .map(|name| format!("in {name}, or "))
            .unwrap_or_default();
        let remedy = format!("set a valid one {usual}with api_key_env or api_key in {{table}}");
        match (self.key(), self.kind()) {
            (Some(_), _) => self.error(Unauthorized, "did not accept the API key", "", &remedy),
            (None, ProviderKind::Bedrock) => self.error(
                Unauthorized,
                "did not accept the AWS credentials",
                "",
                "renew them, and check the region and this machine's clock",
            ),
            (None, _) => self.error(Unauthorized, "needs an API key", "", &remedy),
        }
    }
}

/// Without the URL, which may hold a secret.
pub(crate) fn innermost(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}
