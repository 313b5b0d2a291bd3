//! Attachments by URL.

mod address;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use damda_core::folder::temporary_file;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, header, redirect};
use tokio::io::AsyncWriteExt;
use url::{Host, Url};

use crate::download_budget::{Budget, Share};

use crate::error::{Result, exact_size};
use crate::threads::blocking;
use crate::{Input, MediaError, Source};

const MAX_REDIRECTS: usize = 5;
const PRIVATE: &str = "it leads to a private address";

/// Downloads attachments, within limits on size, time and redirects.
#[derive(Debug, Clone)]
pub struct Fetcher {
    max_bytes: u64,
    deadline: Duration,
    allowed: fn(IpAddr) -> bool,
    use_proxy: bool,
    budgets: Vec<Arc<Budget>>,
}

impl Fetcher {
    /// Fetches up to `max_bytes` within a minute, and only from the public internet.
    pub fn new(max_bytes: u64) -> Self {
        // A proxy would resolve the name itself, so its addresses could not be checked.
        Self {
            max_bytes,
            deadline: Duration::from_secs(60),
            allowed: address::is_public,
            use_proxy: false,
            budgets: Vec::new(),
        }
    }

    /// Also fetches from this machine and its networks. Never use it for a stranger's URL.
    #[must_use]
    pub fn allow_private(self) -> Self {
        Self { allowed: |_| true, use_proxy: true, ..self }
    }

    /// How long the whole download may take.
    #[must_use]
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Also limits the downloads of this fetcher and its clones to `max_bytes` together. A file counts
    /// until the last copy of its [`Input`] is dropped.
    #[must_use]
    pub fn with_total(mut self, max_bytes: u64) -> Self {
        self.budgets.push(Arc::new(Budget { max_bytes, used: 0.into() }));
        self
    }

    /// What a URL's file is called: the last part of its path, which leaves out any secret in its
    /// query.
    pub fn name_of(url: &str) -> String {
        let name = Url::parse(url).ok().and_then(|url| {
            let last = url.path_segments().and_then(|mut path| path.rfind(|part| !part.is_empty()));
            Some(
                percent_encoding::percent_decode_str(last.or(url.host_str())?)
                    .decode_utf8_lossy()
                    .into_owned(),
            )
        });
        name.unwrap_or_else(|| "download".into())
    }

    /// Downloads `url` to a temporary file.
    pub async fn fetch(&self, url: &str) -> Result<Input> {
        let parsed = Url::parse(url)
            .map_err(|error| MediaError::Fetch(format!("the URL is not valid ({error})")))?;
        check_url(&parsed, self.allowed).map_err(|reason| MediaError::Fetch(reason.into()))?;
        // Building a client reads the system's certificates from disk.
        let fetcher = self.clone();
        let client = blocking(move || fetcher.client()).await?;
        let mut response = client.get(parsed).send().await.map_err(|error| self.explain(error))?;
        if !response.status().is_success() {
            return Err(MediaError::Fetch(format!("the server answered {}", response.status())));
        }
        if let Some(declared) =
            response.content_length().filter(|&declared| declared > self.max_bytes)
        {
            return Err(MediaError::over(exact_size(declared), exact_size(self.max_bytes)));
        }
        let content_type = response
            .headers()
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .map(str::to_owned);
        let (file, path) = blocking(|| Ok(temporary_file()?.into_parts())).await?;
        let mut file = tokio::fs::File::from_std(file);
        let mut size = 0;
        let mut share = Share::new(self.budgets.clone());
        while let Some(chunk) = response.chunk().await.map_err(|error| self.explain(error))? {
            size += chunk.len() as u64;
            if size > self.max_bytes {
                return Err(MediaError::over(
                    format!("at least {}", exact_size(size)),
                    exact_size(self.max_bytes),
                ));
            }
            share.grow(chunk.len() as u64)?;
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        let source = blocking(move || Ok(Source::from_download(path, share)?)).await?;
        Ok(Input { content_type, ..Input::new(Self::name_of(url), source) })
    }

    fn client(&self) -> Result<Client> {
        let allowed = self.allowed;
        let redirects =
            redirect::Policy::custom(move |attempt| match check_url(attempt.url(), allowed) {
                _ if attempt.previous().len() > MAX_REDIRECTS => {
                    attempt.error(format!("it redirects more than {MAX_REDIRECTS} times"))
                }
                Ok(()) => attempt.follow(),
                Err(reason) => attempt.error(reason),
            });
        let builder = Client::builder()
            .user_agent(concat!("damda/", env!("CARGO_PKG_VERSION")))
            .referer(false);
        let builder =
            builder.timeout(self.deadline).redirect(redirects).dns_resolver(Resolver(allowed));
        if self.use_proxy { builder } else { builder.no_proxy() }
            .build()
            .map_err(|error| self.explain(error))
    }

    /// The innermost cause, which names the problem and never holds the URL.
    fn explain(&self, error: reqwest::Error) -> MediaError {
        if error.is_timeout() {
            return MediaError::Fetch(format!(
                "it took more than {} s",
                self.deadline.as_secs_f32()
            ));
        }
        MediaError::Fetch(damda_core::root_cause(&error.without_url()))
    }
}

/// An address written in the URL never reaches the resolver, so it is checked here.
fn check_url(url: &Url, allowed: fn(IpAddr) -> bool) -> Result<(), &'static str> {
    match url.host() {
        _ if !matches!(url.scheme(), "http" | "https") => {
            Err("only http and https URLs are fetched")
        }
        Some(Host::Ipv4(address)) if !allowed(address.into()) => Err(PRIVATE),
        Some(Host::Ipv6(address)) if !allowed(address.into()) => Err(PRIVATE),
        _ => Ok(()),
    }
}

/// Checks the addresses that the connection then uses, so that a second lookup cannot return
/// others.
struct Resolver(fn(IpAddr) -> bool);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.0;
        Box::pin(async move {
            let addresses: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses.iter().all(|address| allowed(address.ip())) {
                return Err(PRIVATE.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One loopback address counts as the public internet here, so that a redirect can leave it.
    #[tokio::test]
    async fn the_rule_applies_again_after_a_redirect() {
        let outside = tiny_http::Server::http("127.0.0.2:0").unwrap();
        let inside = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}/a", outside.server_addr());
        let port = inside.server_addr().to_ip().unwrap().port();
        std::thread::spawn(move || {
            for (request, host) in outside.incoming_requests().zip(["127.0.0.1", "localhost"]) {
                let location =
                    tiny_http::Header::from_bytes("Location", format!("http://{host}:{port}/"))
                        .unwrap();
                request.respond(tiny_http::Response::empty(302).with_header(location)).unwrap();
            }
        });
        let fetcher = Fetcher {
            allowed: |address| address == IpAddr::from([127, 0, 0, 2]),
            ..Fetcher::new(100)
        };
        for _ in 0..2 {
            assert_eq!(fetcher.fetch(&url).await.unwrap_err(), MediaError::Fetch(PRIVATE.into()));
        }
        assert!(inside.try_recv().unwrap().is_none());
    }
}
