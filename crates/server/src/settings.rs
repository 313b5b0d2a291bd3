//! The `[server]` and `[limits]` tables of the configuration.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

/// Where and how the server listens.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `HOST:PORT`.
    #[serde(deserialize_with = "address")]
    pub listen: String,
    /// Whether callers' attachments are fetched from this machine and its networks.
    pub allow_private_urls: bool,
    /// The base of links; without it, the address that the request came to.
    #[serde(deserialize_with = "base_url")]
    pub public_url: Option<Url>,
    /// The web origins whose pages may call the API.
    #[serde(deserialize_with = "origins")]
    pub cors_origins: Vec<String>,
    /// How long a link to stored media works.
    pub link_lifetime_secs: NonZeroU32,
    /// How long a client may stall while it sends or reads.
    pub client_timeout_secs: NonZeroU32,
    /// How long running turns may take after the signal to stop.
    pub shutdown_timeout_secs: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:7878".into(),
            allow_private_urls: false,
            public_url: None,
            cors_origins: Vec::new(),
            link_lifetime_secs: positive(3600),
            client_timeout_secs: positive(15),
            shutdown_timeout_secs: 80,
        }
    }
}

impl Settings {
    /// The text without the space around it, if it has the form of [`listen`](Self::listen).
    pub fn address(text: &str) -> Result<String, String> {
        match text.trim().rsplit_once(':') {
            Some((host, port))
                if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() =>
            {
                Ok(text.trim().to_owned())
            }
            _ => Err("write a host and a port, such as \"127.0.0.1:7878\"".into()),
        }
    }

    pub(crate) fn client_timeout(&self) -> Duration {
        Duration::from_secs(self.client_timeout_secs.get().into())
    }
}

/// What one key, and what all callers together, may use.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// For each key.
    pub requests_per_minute: Option<NonZeroU32>,
    /// For each key, in a day of UTC.
    pub daily_tokens: Option<NonZeroU64>,
    /// Likewise.
    #[serde(deserialize_with = "amount")]
    pub daily_cost_usd: Option<f64>,
    /// In one request.
    pub max_body_bytes: NonZeroU64,
    /// In the large requests that are being served; one of `max_body_bytes` always fits.
    pub max_bytes_in_flight: NonZeroU64,
    /// Requests that are using a model, or waiting in a conversation.
    pub max_concurrent_turns: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_minute: None,
            daily_tokens: None,
            daily_cost_usd: None,
            max_body_bytes: positive(150 << 20).into(),
            max_bytes_in_flight: positive(512 << 20).into(),
            max_concurrent_turns: positive(2048),
        }
    }
}

pub(crate) const fn positive(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).expect("only constants are given")
}

fn address<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    Settings::address(&String::deserialize(value)?).map_err(D::Error::custom)
}

fn base_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Url>, D::Error> {
    let url = Url::parse(&String::deserialize(value)?).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()
    });
    let problem = "this is not a URL such as \"https://damda.example.org\"";
    url.map(Some).ok_or_else(|| D::Error::custom(problem))
}

/// As a browser writes them, whatever the letter case or the final slash.
fn origins<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    let origin = |text: String| {
        if text == "*" {
            return Ok(text);
        }
        let url =
            Url::parse(text.trim()).ok().filter(|url| url.has_host() && url.path().len() <= 1);
        let problem = || {
            D::Error::custom(format!(
                "`{text}` is not an origin such as \"https://app.example.org\""
            ))
        };
        let url = url.ok_or_else(problem)?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Ok(format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default()))
    };
    Vec::deserialize(value)?.into_iter().map(origin).collect()
}

fn amount<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    let dollars = Some(f64::deserialize(value)?).filter(|dollars| *dollars > 0.0);
    dollars.map(Some).ok_or_else(|| D::Error::custom("the amount must be above 0"))
}
