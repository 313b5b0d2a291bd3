//! A provider's address and key, and the wording of failures to reach it.

use std::time::Duration;

use damda_core::{ModelError, ModelErrorKind};
use reqwest::{Client, RequestBuilder, redirect};
use url::{Host, Url};

use crate::Secret;

/// A server on a CPU may read a long prompt for minutes before it writes a word.
const SILENCE: Duration = Duration::from_secs(300);
const MAX_DETAIL_CHARS: usize = 300;

/// Where a provider is, and how to sign in.
#[derive(Debug, Clone)]
pub struct Endpoint {
    name: String,
    base_url: Url,
    key: Option<Secret>,
    client: Client,
}

impl Endpoint {
    /// `name` is the provider's table in the configuration, which messages point to.
    pub fn new(name: &str, base_url: Url, key: Option<Secret>) -> Result<Self, ModelError> {
        let mut builder = Client::builder()
            .user_agent(concat!("damda/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(SILENCE)
            .redirect(redirect::Policy::none());
        let is_loopback = match base_url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        if is_loopback {
            builder = builder.no_proxy();
        }
        if is_loopback && base_url.scheme() == "http" {
            // Reading the system's certificates would take longer than the rest of the turn.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| {
            ModelError::new(
                ModelErrorKind::Rejected,
                format!(
                    "cannot set up HTTPS ({}); install the system's CA certificates",
                    innermost(error)
                ),
            )
        })?;
        Ok(Self { name: name.to_owned(), base_url, key, client })
    }

    pub(crate) fn post(&self, path: &str) -> RequestBuilder {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        let request = self.client.post(url);
        match &self.key {
            Some(key) => request.bearer_auth(key.expose()),
            None => request,
        }
    }

    /// "`name` `happened` (`detail`); `remedy`", with the provider's own words made safe to show.
    pub(crate) fn error(
        &self,
        kind: ModelErrorKind,
        happened: &str,
        detail: &str,
        remedy: &str,
    ) -> ModelError {
        let mut detail = detail.split_whitespace().collect::<Vec<_>>().join(" ");
        let in_url = self
            .base_url
            .query_pairs()
            .map(|(_, value)| value.into_owned())
            .filter(|value| value.len() > 12);
        let secrets = self
            .key
            .iter()
            .map(|key| key.expose().to_owned())
            .chain(self.base_url.password().map(str::to_owned));
        for secret in secrets.chain(in_url) {
            detail = detail.replace(&secret, "[secret]");
        }
        let detail: String = detail.trim_end_matches('.').chars().take(MAX_DETAIL_CHARS).collect();
        let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
        let remedy = remedy.replace("{table}", &format!("[providers.{}]", self.name));
        ModelError::new(kind, format!("the provider `{}` {happened}{detail}; {remedy}", self.name))
    }

    pub(crate) fn unauthorized(&self) -> ModelError {
        // The provider's own words are left out, since they tend to quote part of the key.
        let happened =
            if self.key.is_some() { "did not accept the API key" } else { "needs an API key" };
        self.error(
            ModelErrorKind::Unauthorized,
            happened,
            "",
            "set a valid one with api_key_env or api_key in {table}",
        )
    }

    pub(crate) fn unreachable(&self, error: reqwest::Error) -> ModelError {
        let happened =
            format!("could not be reached at {}", self.base_url.origin().ascii_serialization());
        self.error(
            ModelErrorKind::Unavailable,
            &happened,
            &innermost(error),
            "check that it is running, and base_url in {table}",
        )
    }

    pub(crate) fn interrupted(&self, detail: &str) -> ModelError {
        self.error(ModelErrorKind::Unavailable, "broke off its answer", detail, "ask again")
    }
}

/// The cause that names the problem; the outer ones only repeat the URL.
pub(crate) fn innermost(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
