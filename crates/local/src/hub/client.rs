//! Makes the HTTP requests to the hub, and decides where redirects and the token may go.

use std::num::NonZeroU64;
use std::time::Duration;

use reqwest::header::{self, HeaderValue};
use reqwest::{Method, Request, Response, Url, redirect};
use tokio::task::spawn_blocking;

use super::segment::is_safe_segment;
use crate::error::rejected;

const MAX_REDIRECTS: usize = 10;
/// This is long because a caching mirror may fetch the whole file before it answers.
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const COMMIT: &str = "x-repo-commit";
const LINKED_ETAG: &str = "x-linked-etag";

/// Why a download stopped, without the model's name or the remedy.
pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What the hub says about one file.
pub(super) struct Metadata {
    pub(super) commit: String,
    pub(super) etag: String,
    pub(super) size: u64,
}

/// A client for the files of one repository.
pub(super) struct Client {
    http: reqwest::Client,
    endpoint: String,
    repo: String,
    authorization: Option<HeaderValue>,
}

impl Client {
    pub(super) async fn new(
        endpoint: &str,
        token: Option<&str>,
        repo: &str,
    ) -> Result<Self, Cause> {
        let authorization = token.map(bearer).transpose()?;
        let builder = reqwest::Client::builder()
            .user_agent(concat!("damda/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(READ_TIMEOUT)
            // `send` follows redirects, because reqwest's policy cannot see a redirect's headers.
            .redirect(redirect::Policy::none());
        // Building a client reads the system's certificates from disk.
        let http = spawn_blocking(move || builder.build()).await??;
        Ok(Self { http, endpoint: endpoint.to_owned(), repo: repo.to_owned(), authorization })
    }

    /// Asks for a file's commit, tag and size.
    pub(super) async fn metadata(&self, file: &str) -> Result<Metadata, Cause> {
        let mut request = self.request(Method::HEAD, file)?;
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let response = self.send(request).await?;
        let remedy = match response.status().as_u16() {
            401 | 403 => Some(
                "check the model's name, or for a gated or private model set HF_TOKEN to a token \
                 that has access to it",
            ),
            404 => Some("check the model's name"),
            _ => None,
        };
        if let Some(remedy) = remedy {
            let repo = &self.repo;
            let message =
                format!("the hub has no public model {repo} with a file {file}; {remedy}");
            return Err(rejected(message).into());
        }
        let response = response.error_for_status().map_err(reqwest::Error::without_url)?;
        let field = |names: &[&str]| {
            let value = names.iter().find_map(|name| response.headers().get(*name)?.to_str().ok());
            let value = value.map(|value| value.trim_start_matches("W/").trim_matches('"'));
            value
                .filter(|value| is_safe_segment(value))
                .map(str::to_owned)
                .ok_or_else(|| format!("the hub sent no {}", names.join(" or ")))
        };
        Ok(Metadata {
            commit: field(&[COMMIT])?,
            etag: field(&[LINKED_ETAG, "etag"])?,
            size: field(&["x-linked-size", "content-length"])?.parse::<NonZeroU64>()?.get(),
        })
    }

    /// Asks for a file's bytes from `offset` on. A server may send the whole file instead.
    pub(super) async fn get(&self, file: &str, offset: u64) -> Result<Response, Cause> {
        let mut request = self.request(Method::GET, file)?;
        if offset > 0 {
            request.headers_mut().insert(header::RANGE, format!("bytes={offset}-").try_into()?);
        }
        Ok(self.send(request).await?.error_for_status().map_err(reqwest::Error::without_url)?)
    }

    fn request(&self, method: Method, file: &str) -> reqwest::Result<Request> {
        let url = format!("{}/{}/resolve/main/{file}", self.endpoint, self.repo);
        let mut request = self.http.request(method, url).build()?;
        if let Some(authorization) = &self.authorization {
            // A user name and password in a mirror's URL take precedence over the token.
            request.headers_mut().entry(header::AUTHORIZATION).or_insert(authorization.clone());
        }
        Ok(request)
    }

    /// Sends a request and follows its redirects. Credentials are dropped for good at the first
    /// redirect to another origin.
    async fn send(&self, mut request: Request) -> Result<Response, Cause> {
        for _ in 0..=MAX_REDIRECTS {
            let copy = request.try_clone().ok_or("a request cannot be repeated")?;
            let response = self.http.execute(copy).await.map_err(reqwest::Error::without_url)?;
            let Some(target) = redirect_target(&response) else { return Ok(response) };
            if target.origin() != request.url().origin() {
                // The hub describes a large file in its redirect to a storage host, which does not
                // know the commit. A mirror's redirect to another hub describes nothing.
                let describes_file =
                    [COMMIT, LINKED_ETAG].iter().any(|name| response.headers().contains_key(*name));
                if request.method() == Method::HEAD && describes_file {
                    return Ok(response);
                }
                request.headers_mut().remove(header::AUTHORIZATION);
            }
            *request.url_mut() = target;
        }
        Err(format!("the hub redirected more than {MAX_REDIRECTS} times").into())
    }
}

fn bearer(token: &str) -> Result<HeaderValue, Cause> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| rejected("HF_TOKEN holds a control character; copy the token again"))?;
    value.set_sensitive(true);
    Ok(value)
}

fn redirect_target(response: &Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    response.url().join(response.headers().get(header::LOCATION)?.to_str().ok()?).ok()
}
