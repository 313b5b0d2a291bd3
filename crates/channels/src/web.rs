//! What the adapters over HTTP share. No error shows a URL, which may hold the token.

use std::io::Write;
use std::time::Duration;

use damda_core::channel::{ChannelError, ChannelFault};
use damda_core::root_cause;
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, RequestBuilder, Response, redirect};
use serde_json::Value;

use crate::{Account, Result, needed};

/// How long a server is asked to hold a poll open.
pub(crate) const POLL_SECS: u64 = 30;
const SILENCE: Duration = Duration::from_secs(POLL_SECS + 30);
const DEADLINE: Duration = Duration::from_secs(600);
const LONGEST_WAIT_SECS: f64 = 86_400.0;

/// What a network's refusal says.
#[derive(Default)]
pub(crate) struct Refusal {
    pub(crate) words: String,
    pub(crate) wait_secs: Option<f64>,
    /// Whether the text might pass without its styles.
    pub(crate) is_about_markup: bool,
}

pub(crate) struct Web {
    pub(crate) client: Client,
    /// Without a final slash.
    pub(crate) base: String,
    pub(crate) token: String,
    network: &'static str,
    refusal: fn(&Value) -> Refusal,
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl Web {
    pub(crate) fn new(
        network: &'static str,
        usual_address: Option<&str>,
        account: Account,
        refusal: fn(&Value) -> Refusal,
    ) -> Result<Self, String> {
        let base =
            needed("base_url", account.base_url.as_ref().map(url::Url::as_str).or(usual_address))?;
        let mut builder = Client::builder()
            // Discord asks for this form, and the others take any.
            .user_agent(concat!("DiscordBot (damda, ", env!("CARGO_PKG_VERSION"), ")"))
            .http1_only()
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(SILENCE)
            .timeout(DEADLINE)
            // The token is not sent on to another host.
            .redirect(redirect::Policy::limited(3))
            .referer(false);
        if base.starts_with("http:") {
            // A proxy would see the token.
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|error| root_cause(&error))?;
        let (base, token) =
            (base.trim_end_matches('/').into(), needed("token_env or token", account.token)?);
        Ok(Self { client, base, token, network, refusal })
    }

    pub(crate) async fn open(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.broken(error))?;
        let status = response.status();
        if status.is_success() || status.is_informational() {
            return Ok(response);
        }
        let in_header =
            response.headers().get(RETRY_AFTER).and_then(|secs| secs.to_str().ok()?.parse().ok());
        let Refusal { words, wait_secs, is_about_markup } =
            (self.refusal)(&response.json().await.unwrap_or_default());
        let wait = wait_secs
            .or(in_header)
            .and_then(|secs| Duration::try_from_secs_f64(secs.min(LONGEST_WAIT_SECS)).ok());
        let (kind, remedy) = match status.as_u16() {
            401 => (ChannelFault::Unauthorized, "; check the token"),
            409 => (ChannelFault::Unavailable(None), "; is another program using this bot?"),
            429 | 500.. => (ChannelFault::Unavailable(wait), ""),
            _ if is_about_markup => (ChannelFault::MarkupRefused, ""),
            _ => (ChannelFault::Rejected, ""),
        };
        let words = words.replace(&self.token, "[secret]");
        Err(kind.because(format!("{} answered {status} ({words:.200}){remedy}", self.network)))
    }

    pub(crate) async fn json(&self, request: RequestBuilder) -> Result<Value> {
        self.open(request).await?.json().await.map_err(|error| self.broken(error))
    }

    pub(crate) async fn copy(
        &self,
        request: RequestBuilder,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        let mut response = self.open(request).await?;
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            out.write_all(&chunk)
                .map_err(|error| ChannelFault::Unavailable(None).because(error))?;
        }
        Ok(())
    }

    /// A connection that is refused or reset has most likely delivered nothing.
    pub(crate) fn broken(&self, error: reqwest::Error) -> ChannelError {
        let kind = match error.is_decode() || (error.is_timeout() && !error.is_connect()) {
            true => ChannelFault::Unsure,
            false if error.is_builder() => ChannelFault::Rejected,
            false => ChannelFault::Unavailable(None),
        };
        let cause = root_cause(&error.without_url()).replace(&self.token, "[secret]");
        kind.because(format!("{} gave no answer ({cause})", self.network))
    }

    /// For an answer that lacks what it must have.
    pub(crate) fn garbled(&self) -> ChannelError {
        ChannelFault::Rejected
            .because(format!("the answer is not {}'s; check base_url", self.network))
    }
}
