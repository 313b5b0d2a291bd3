//! A provider's address and credentials, and one request to it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use damda_core::ModelError;
use damda_core::ModelErrorKind::{Rejected, Unauthorized};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use crate::bedrock::Signer;
use crate::failure::{Failure, Sent, innermost};
use crate::{AwsSettings, ProviderKind, Secret, anthropic};

/// The longest replies take about a third of this as a stream.
pub(crate) const MAX_REPLY_BYTES: usize = 128 << 20;
/// For a whole call, however steadily it trickles.
const DEADLINE: Duration = Duration::from_secs(1800);

/// Where a provider is, and how to sign in.
#[derive(Clone)]
pub struct ProviderSettings {
    /// Its table in the configuration, which messages point to.
    pub name: String,
    /// Its protocol.
    pub kind: ProviderKind,
    /// `None` is the vendor's own address.
    pub base_url: Option<Url>,
    /// An error says why a key that is needed is missing; it is reported when the provider is
    /// used.
    pub key: Result<Option<Secret>, String>,
    /// For Bedrock.
    pub aws: AwsSettings,
    /// The longest wait for a first or next word.
    pub silence: Duration,
    /// How often a passing failure is tried again.
    pub retries: u32,
    /// Where what the provider says of its models is kept.
    pub cache_folder: Option<PathBuf>,
}

impl ProviderSettings {
    /// The vendor's own address, with no key.
    pub fn new(name: &str, kind: ProviderKind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            base_url: None,
            key: Ok(None),
            aws: AwsSettings::default(),
            // A server on a CPU may read a long prompt for minutes before it writes a word.
            silence: Duration::from_secs(300),
            retries: 2,
            cache_folder: None,
        }
    }
}

/// A service that runs models. Making one reads and sends nothing; clones share connections.
#[derive(Clone)]
pub struct Provider {
    pub(crate) settings: Arc<ProviderSettings>,
    connection: Arc<OnceCell<Connection>>,
}

struct Connection {
    client: Client,
    base_url: Url,
    signer: Option<Signer>,
}

impl Provider {
    /// A provider with these settings.
    pub fn new(settings: ProviderSettings) -> Self {
        Self { settings: Arc::new(settings), connection: Arc::default() }
    }

    /// Why it cannot be used, if its settings alone show that.
    pub fn problem(&self) -> Option<&str> {
        self.settings.key.as_ref().err().map(String::as_str)
    }

    pub(crate) fn kind(&self) -> ProviderKind {
        self.settings.kind
    }

    pub(crate) fn key(&self) -> Option<&Secret> {
        self.settings.key.as_ref().ok()?.as_ref()
    }

    /// `provider/model`.
    pub(crate) fn name_of(&self, model: &str) -> String {
        format!("{}/{model}", self.settings.name)
    }

    pub(crate) fn lacks(&self, ability: &str, remedy: &str) -> ModelError {
        self.error(Rejected, &format!("cannot {ability}"), "", remedy)
    }

    async fn connect(&self) -> Result<Connection, ModelError> {
        let ProviderSettings { kind, base_url, aws, .. } = &*self.settings;
        if let Some(problem) = self.problem() {
            return Err(ModelError::new(Unauthorized, problem));
        }
        let (mut address, mut signer) = (kind.usual_address().map(str::to_owned), None);
        if *kind == ProviderKind::Bedrock && (base_url.is_none() || self.key().is_none()) {
            let region = aws.region().await.map_err(|detail| {
                self.error(
                    Rejected,
                    "has no usable region",
                    &detail,
                    "set AWS_REGION, or region in {table}",
                )
            })?;
            address = Some(format!("https://bedrock-runtime.{region}.amazonaws.com"));
            signer = self.key().is_none().then(|| Signer::new(aws, &region));
        }
        let base_url = base_url.clone().or_else(|| Url::parse(&address?).ok());
        let base_url = base_url.ok_or_else(|| self.lacks("be found", "set base_url in {table}"))?;
        let client = client(&base_url, self.settings.silence).map_err(|error| {
            self.error(
                Rejected,
                "cannot be reached over HTTPS",
                &innermost(error),
                "install the system's CA certificates",
            )
        })?;
        Ok(Connection { client, base_url, signer })
    }

    /// One attempt. `path` is already percent-encoded, and may have a query.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        sent: Sent<'_>,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let Connection { client, base_url, signer } =
            self.connection.get_or_try_init(|| self.connect()).await?;
        let mut request = client.request(method, address(base_url, self.kind(), path));
        let (header, scheme) = self.kind().key_header();
        if let Some(Ok(mut value)) =
            self.key().map(|key| HeaderValue::try_from(format!("{scheme}{}", key.expose())))
        {
            value.set_sensitive(true);
            request = request.header(header, value);
        }
        if self.kind() == ProviderKind::Anthropic {
            request = request.header("anthropic-version", anthropic::version(sent.has_sampling));
        }
        let mut request =
            fill(request).build().map_err(|error| self.unreachable(base_url, error))?;
        if let Some(signer) = signer {
            signer.sign(&mut request).await.map_err(|detail| {
                let remedy = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or \
                              AWS_BEARER_TOKEN_BEDROCK";
                self.error(Unauthorized, "has no usable AWS credentials", &detail, remedy)
            })?;
        }
        match client.execute(request).await {
            Ok(response) if response.status().is_success() => Ok(response),
            Ok(response) => Err(self.refusal(response, sent).await),
            Err(error) => Err(self.unreachable(base_url, error)),
        }
    }

    /// One attempt to post JSON that is already written out.
    pub(crate) async fn post(
        &self,
        path: &str,
        body: Bytes,
        sent: Sent<'_>,
    ) -> Result<Response, Failure> {
        self.send(Method::POST, path, sent, |request| {
            request.header(CONTENT_TYPE, "application/json").body(body)
        })
        .await
    }

    /// Posts JSON and reads JSON, with retries.
    pub(crate) async fn exchange(
        &self,
        path: &str,
        body: &Value,
        model: &str,
    ) -> Result<Value, ModelError> {
        let body = Bytes::from(body.to_string());
        self.retrying(|| async {
            self.json(self.post(path, body.clone(), Sent::to(model)).await?).await
        })
        .await
    }

    /// By when the next word must come.
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.settings.silence
    }

    pub(crate) async fn bytes(
        &self,
        mut response: Response,
        limit: usize,
    ) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        let mut deadline = self.deadline();
        loop {
            let next = timeout_at(deadline, response.chunk()).await.map_err(|_| self.silent())?;
            let Some(chunk) = next.map_err(|error| self.broken(error))? else { return Ok(body) };
            // Some servers keep a connection alive with blank lines.
            if !chunk.trim_ascii().is_empty() {
                deadline = self.deadline();
            }
            body.extend_from_slice(&chunk);
            if body.len() > limit {
                return Err(Failure::lasting(self.interrupted("it does not end").error));
            }
        }
    }

    pub(crate) async fn json(&self, response: Response) -> Result<Value, Failure> {
        serde_json::from_slice(&self.bytes(response, MAX_REPLY_BYTES).await?)
            .map_err(|_| self.garbled().into())
    }
}

fn address(base_url: &Url, kind: ProviderKind, path: &str) -> Url {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let mut base = base_url.path().trim_end_matches('/');
    // Only OpenAI's SDK counts the version as part of the address, but people add it for all.
    if !matches!(kind, ProviderKind::OpenAi | ProviderKind::OpenAiCompatible) {
        base = base.trim_end_matches("/v1").trim_end_matches("/v1beta");
    }
    let mut url = base_url.clone();
    url.set_path(&format!("{base}/{path}"));
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(url::form_urlencoded::parse(query.as_bytes()));
    }
    url
}

fn client(base_url: &Url, silence: Duration) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("damda/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(silence)
        .timeout(DEADLINE.max(silence))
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
    builder.build()
}
