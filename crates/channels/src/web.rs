//! What the adapters over HTTP share. No error shows a URL, which may hold the token.

use std::io::Write;
use std::time::Duration;

use damda_core::channel::{ChannelError, ChannelFault, Upload};
use damda_core::root_cause;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::multipart::Part;
use reqwest::{Client, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;
use url::Url;

use crate::{Account, Result, needed};

/// How long a server is asked to hold a poll open.
pub(crate) const POLL_SECS: u64 = 30;
const SILENCE: Duration = Duration::from_secs(POLL_SECS + 30);
const DEADLINE: Duration = Duration::from_secs(600);
/// The second is Lark's.
const WAIT_HEADERS: [&str; 2] = ["retry-after", "x-ogw-ratelimit-reset"];
const LONGEST_WAIT_SECS: f64 = 86_400.0;

/// What a network's refusal says.
#[derive(Default)]
pub(crate) struct Refusal {
    pub(crate) words: String,
    pub(crate) wait_secs: Option<f64>,
    /// Whether the text might pass without its styles.
    pub(crate) is_about_markup: bool,
    /// What its own code means, on a network that has codes. It may come with a 200.
    pub(crate) fault: Option<ChannelFault>,
}

pub(crate) struct Web {
    pub(crate) client: Client,
    /// Without a final slash.
    pub(crate) base: String,
    pub(crate) token: String,
    pub(crate) network: &'static str,
    refusal: fn(&Value) -> Refusal,
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Networks write a number with or without its quotes.
pub(crate) fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Text that is there and is not empty.
pub(crate) fn given(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// An object, or one that is written in a string.
pub(crate) fn nested(value: &Value) -> Value {
    match value {
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        other => other.clone(),
    }
}

/// An id as one step of a path.
pub(crate) fn segment(id: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    utf8_percent_encode(id, KEPT).to_string()
}

/// An upload's bytes are shared, so making this again for a retry copies nothing.
pub(crate) fn file_part(file: &Upload) -> Part {
    let part = || {
        Part::stream_with_length(file.data.clone(), file.data.len() as u64)
            .file_name(file.name.clone())
    };
    part().mime_str(&file.mime).unwrap_or_else(|_| part())
}

/// What is said of a request that can be made again without harm, such as an upload.
pub(crate) fn repeatable(error: ChannelError) -> ChannelError {
    match error.kind {
        ChannelFault::Unsure => ChannelFault::Unavailable(None).because(error),
        _ => error,
    }
}

fn asked_wait(response: &Response) -> Option<f64> {
    WAIT_HEADERS.iter().find_map(|name| response.headers().get(*name)?.to_str().ok()?.parse().ok())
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

    /// The network's other host where `base_url` is in `domain`; any other base stands for both.
    pub(crate) fn other_host<'a>(&'a self, domain: &str, usual: &'a str) -> &'a str {
        let base = Url::parse(&self.base).ok();
        if base.is_some_and(|base| is_within(&base, domain)) { usual } else { &self.base }
    }

    /// Whether a URL that came in a message is the network's own, or under `base_url`.
    pub(crate) fn is_own(&self, url: &str, domains: &[&str]) -> bool {
        let (Ok(url), Ok(base)) = (Url::parse(url), Url::parse(&self.base)) else { return false };
        url.origin() == base.origin() || domains.iter().any(|domain| is_within(&url, domain))
    }

    pub(crate) async fn open(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.broken(error))?;
        let (status, wait_secs) = (response.status(), asked_wait(&response));
        if status.is_success() || status.is_informational() {
            return Ok(response);
        }
        let refusal = (self.refusal)(&response.json().await.unwrap_or_default());
        Err(self.refused(status, refusal, wait_secs))
    }

    pub(crate) async fn json(&self, request: RequestBuilder) -> Result<Value> {
        let response = self.open(request).await?;
        let (status, wait_secs) = (response.status(), asked_wait(&response));
        let body = response.bytes().await.map_err(|error| self.broken(error))?;
        // QQ answers some calls with nothing.
        let body = serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).map_err(
            |error| {
                ChannelFault::Unsure.because(format!("{} gave no answer ({error})", self.network))
            },
        )?;
        match (self.refusal)(&body) {
            refusal if refusal.fault.is_some() => Err(self.refused(status, refusal, wait_secs)),
            _ => Ok(body),
        }
    }

    fn refused(
        &self,
        status: StatusCode,
        refusal: Refusal,
        in_header: Option<f64>,
    ) -> ChannelError {
        let Refusal { words, wait_secs, is_about_markup, fault } = refusal;
        let wait = wait_secs
            .or(in_header)
            .and_then(|secs| Duration::try_from_secs_f64(secs.min(LONGEST_WAIT_SECS)).ok());
        let (kind, remedy) = match (status.as_u16(), fault) {
            (_, Some(ChannelFault::Unauthorized)) | (401, _) => {
                (ChannelFault::Unauthorized, "; check the token")
            }
            (409, _) => (ChannelFault::Unavailable(None), "; is another program using this bot?"),
            (_, Some(ChannelFault::Unavailable(_))) | (429 | 500.., _) => {
                (ChannelFault::Unavailable(wait), "")
            }
            _ if is_about_markup => (ChannelFault::MarkupRefused, ""),
            _ => (ChannelFault::Rejected, ""),
        };
        let words = words.replace(&self.token, "[secret]");
        let status = if status.is_success() { "with a refusal".into() } else { status.to_string() };
        kind.because(format!("{} answered {status} ({words:.200}){remedy}", self.network))
    }

    pub(crate) async fn copy(
        &self,
        request: RequestBuilder,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        self.save(self.open(request).await?, out).await
    }

    pub(crate) async fn save(
        &self,
        mut response: Response,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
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

fn is_within(url: &Url, domain: &str) -> bool {
    let before = url.domain().and_then(|host| host.strip_suffix(domain));
    url.scheme() == "https"
        && before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
}
