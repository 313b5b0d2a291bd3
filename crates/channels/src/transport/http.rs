//! The HTTP client of one bot. Its errors never show a URL, because a URL may hold the token.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use damda_core::channel::{ChannelError, ChannelFault, Upload};
use damda_core::root_cause;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::multipart::Part;
use reqwest::{Client, Request, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::account::{Account, required};
use crate::decode;
use crate::error::{ApiError, ApiResult, Result};

/// How long a server is asked to hold a long poll open.
pub(crate) const POLL_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(POLL_TIMEOUT.as_secs() + 30);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);
/// A body that is larger is a file.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// The standard header, and Lark's.
const RETRY_AFTER_HEADERS: [&str; 2] = ["retry-after", "x-ogw-ratelimit-reset"];
const MAX_RETRY_AFTER_SECS: f64 = 86_400.0;

pub(crate) struct HttpClient {
    pub(crate) client: Client,
    /// Has no read timeout, since that also runs while a body is being sent.
    uploader: Client,
    /// The API's address, without a final slash.
    pub(crate) base_url: String,
    /// The bot's token or the application's secret. It is removed from every error.
    pub(crate) secret: String,
    /// The name by which errors call the network.
    pub(crate) network: &'static str,
    read_error: fn(&Value) -> ErrorDetails,
}

/// What the body of a reply says about an error.
#[derive(Default)]
pub(crate) struct ErrorDetails {
    pub(crate) description: String,
    /// What the network's error code means. If this is set, even a 200 is an error.
    pub(crate) fault: Option<ChannelFault>,
    pub(crate) retry_after_secs: Option<f64>,
    /// Whether the text might be accepted without its styles.
    pub(crate) is_about_markup: bool,
    /// See [`ApiError::code`].
    pub(crate) code: Option<i64>,
    /// See [`ApiError::is_already_done`].
    pub(crate) is_already_done: bool,
}

impl HttpClient {
    pub(crate) fn new(
        network: &'static str,
        default_url: Option<&str>,
        account: Account,
        read_error: fn(&Value) -> ErrorDetails,
    ) -> Result<Self, String> {
        let base_url = account.base_url.as_ref().map(Url::as_str).or(default_url);
        let base_url = required("base_url", base_url)?.trim_end_matches('/').to_owned();
        let builder = || {
            let builder = Client::builder()
                // Discord asks for this form, and the others accept any.
                .user_agent(concat!("DiscordBot (damda, ", env!("CARGO_PKG_VERSION"), ")"))
                .http1_only()
                .connect_timeout(CONNECT_TIMEOUT)
                .timeout(REQUEST_TIMEOUT)
                // A redirect to another host gets neither `Authorization` nor the URL as `Referer`.
                .redirect(redirect::Policy::limited(3))
                .referer(false);
            // Without TLS, a proxy would see the token.
            if base_url.starts_with("http:") { builder.no_proxy() } else { builder }
        };
        let client = builder().read_timeout(READ_TIMEOUT).build().map_err(|e| root_cause(&e))?;
        let uploader = builder().build().map_err(|error| root_cause(&error))?;
        let secret = required("token_env or token", account.token)?;
        Ok(Self { client, uploader, base_url, secret, network, read_error })
    }

    /// Sends a request, and gives its response if the status is a success.
    pub(crate) async fn send(&self, request: RequestBuilder) -> ApiResult<Response> {
        let request = request.build().map_err(|error| self.transport_error(error))?;
        let client = if is_upload(&request) { &self.uploader } else { &self.client };
        let response =
            client.execute(request).await.map_err(|error| self.transport_error(error))?;
        let status = response.status();
        if status.is_success() || status.is_informational() {
            return Ok(response);
        }
        let retry_after = retry_after_secs(&response);
        let details = (self.read_error)(&response.json().await.unwrap_or_default());
        Err(self.api_error(status, details, retry_after))
    }

    /// Sends a request, and gives its JSON reply unless that reports an error.
    pub(crate) async fn json(&self, request: RequestBuilder) -> ApiResult<Value> {
        let response = self.send(request).await?;
        let status = response.status();
        let retry_after = retry_after_secs(&response);
        let body = response.bytes().await.map_err(|error| self.transport_error(error))?;
        // QQ answers some calls with an empty body.
        if body.is_empty() {
            return Ok(Value::Null);
        }
        let reply = serde_json::from_slice(&body).map_err(|error| {
            ChannelFault::Unsure.because(format!("{} gave no answer ({error})", self.network))
        })?;
        let details = (self.read_error)(&reply);
        match details.fault {
            Some(_) => Err(self.api_error(status, details, retry_after)),
            None => Ok(reply),
        }
    }

    /// Decodes a reply. Do not use this on the reply to a message that has been sent: the caller
    /// would take the error for a refusal, and might send the message again in another form.
    pub(crate) fn decode<T: DeserializeOwned>(&self, reply: &Value) -> Result<T> {
        decode::reply(self.network, reply).map_err(|error| self.invalid_reply(&error))
    }

    /// Sends a request, and writes its response's body to `out`.
    pub(crate) async fn download(
        &self,
        request: RequestBuilder,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        self.write_body(self.send(request).await?, out).await
    }

    pub(crate) async fn write_body(
        &self,
        mut response: Response,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        while let Some(chunk) = response.chunk().await.map_err(|e| self.transport_error(e))? {
            out.write_all(&chunk)
                .map_err(|error| ChannelFault::Unavailable(None).because(error))?;
        }
        Ok(())
    }

    /// Gives the URL of a network's second host. A `base_url` outside the network's `domain` is a
    /// proxy or a test server, which stands in for both hosts.
    pub(crate) fn second_host<'a>(&'a self, domain: &str, default_url: &'a str) -> &'a str {
        if self.is_official(domain) { default_url } else { &self.base_url }
    }

    pub(crate) fn is_official(&self, domain: &str) -> bool {
        Url::parse(&self.base_url).is_ok_and(|url| is_in_domain(&url, domain))
    }

    /// Whether a URL from a payload is in one of the network's domains, or at `base_url`'s origin.
    pub(crate) fn is_trusted_url(&self, url: &str, domains: &[&str]) -> bool {
        let Ok(url) = Url::parse(url) else { return false };
        Url::parse(&self.base_url).is_ok_and(|base| base.origin() == url.origin())
            || domains.iter().any(|domain| is_in_domain(&url, domain))
    }

    /// A connection that is refused or reset has most likely delivered nothing, so its request may
    /// be repeated. After a timeout, that is not known.
    pub(crate) fn transport_error(&self, error: reqwest::Error) -> ChannelError {
        let kind = if error.is_decode() || (error.is_timeout() && !error.is_connect()) {
            ChannelFault::Unsure
        } else if error.is_builder() {
            ChannelFault::Rejected
        } else {
            ChannelFault::Unavailable(None)
        };
        let cause = root_cause(&error.without_url()).replace(&self.secret, "[secret]");
        kind.because(format!("{} gave no answer ({cause})", self.network))
    }

    /// The error for a reply that lacks something which the adapter needs.
    pub(crate) fn invalid_reply(&self, problem: &dyn Display) -> ChannelError {
        let network = self.network;
        ChannelFault::Rejected
            .because(format!("the answer is not {network}'s ({problem}); check base_url"))
    }

    fn api_error(
        &self,
        status: StatusCode,
        details: ErrorDetails,
        retry_after_header: Option<f64>,
    ) -> ApiError {
        let retry_after = details
            .retry_after_secs
            .or(retry_after_header)
            .and_then(|secs| Duration::try_from_secs_f64(secs.min(MAX_RETRY_AFTER_SECS)).ok());
        let (kind, advice) = match (status.as_u16(), details.fault) {
            (_, Some(ChannelFault::Unauthorized)) | (401, _) => {
                (ChannelFault::Unauthorized, Some("check the token"))
            }
            (409, _) => {
                (ChannelFault::Unavailable(None), Some("is another program using this bot?"))
            }
            (_, Some(ChannelFault::Unavailable(_))) | (429 | 500.., _) => {
                (ChannelFault::Unavailable(retry_after), None)
            }
            _ if details.is_about_markup => (ChannelFault::MarkupRefused, None),
            _ => (ChannelFault::Rejected, None),
        };
        let description = details.description.replace(&self.secret, "[secret]");
        let status = if status.is_success() { "with a refusal".into() } else { status.to_string() };
        ApiError {
            kind,
            cause: format!("{} answered {status} ({description:.200})", self.network),
            advice,
            code: details.code,
            is_already_done: details.is_already_done,
        }
    }
}

/// Percent-encodes an id for use in a URL.
pub(crate) fn url_encode(id: &str) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    utf8_percent_encode(id, ENCODED).to_string()
}

/// An upload's bytes are shared, so building this again for a retry copies nothing.
pub(crate) fn file_part(file: &Upload) -> Part {
    let part = || {
        Part::stream_with_length(file.data.clone(), file.data.len() as u64)
            .file_name(file.name.clone())
    };
    part().mime_str(&file.mime).unwrap_or_else(|_| part())
}

/// A form's bytes are streamed, and so are not at hand.
fn is_upload(request: &Request) -> bool {
    request.body().is_some_and(|body| body.as_bytes().is_none_or(|it| it.len() > MAX_MESSAGE_BYTES))
}

fn retry_after_secs(response: &Response) -> Option<f64> {
    let headers = response.headers();
    RETRY_AFTER_HEADERS.iter().find_map(|name| headers.get(*name)?.to_str().ok()?.parse().ok())
}

fn is_in_domain(url: &Url, domain: &str) -> bool {
    let subdomain = url.domain().and_then(|host| host.strip_suffix(domain));
    url.scheme() == "https"
        && subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client() -> HttpClient {
        let account = Account { token: Some("s3cret".into()), ..Account::default() };
        HttpClient::new("Chat", Some("http://127.0.0.1:1/"), account, |_| ErrorDetails::default())
            .unwrap()
    }

    #[test]
    fn only_the_networks_own_urls_are_trusted() {
        let client = client();
        for (url, is_trusted) in [
            ("https://files.chat.example/a", true),
            ("http://127.0.0.1:1/a", true),
            ("http://files.chat.example/a", false),
            ("https://notchat.example/a", false),
            ("https://chat.example@other.example/a", false),
            ("http://127.0.0.1:2/a", false),
        ] {
            assert_eq!(client.is_trusted_url(url, &["chat.example"]), is_trusted, "{url}");
        }
    }

    #[test]
    fn an_error_gives_advice_and_hides_the_secret() {
        let details = ErrorDetails { description: "bad s3cret".into(), ..ErrorDetails::default() };
        let error = ChannelError::from(client().api_error(StatusCode::UNAUTHORIZED, details, None));
        assert_eq!(error.message, "Chat answered 401 Unauthorized (bad [secret]); check the token");
    }

    #[test]
    fn a_wait_that_the_server_asks_for_is_bounded() {
        let client = client();
        for (asked, wait_secs) in [(2.0, Some(2)), (1e30, Some(86_400)), (-1.0, None)] {
            let status = StatusCode::TOO_MANY_REQUESTS;
            let error = client.api_error(status, ErrorDetails::default(), Some(asked));
            assert_eq!(error.kind, ChannelFault::Unavailable(wait_secs.map(Duration::from_secs)));
        }
    }

    #[test]
    fn a_form_and_a_large_body_are_uploads_and_a_message_is_not() {
        let post = || Client::new().post("http://127.0.0.1/");
        let form =
            reqwest::multipart::Form::new().part("file", file_part(&crate::testing::voice_file()));
        let requests =
            [post().multipart(form), post().body(vec![0; 100_000]), post().json(&"Hi"), post()];
        assert_eq!(requests.map(|it| is_upload(&it.build().unwrap())), [true, true, false, false]);
    }
}
