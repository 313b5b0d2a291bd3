//! Connects to a provider, and sends it authenticated requests.

use std::time::Duration;

use bytes::Bytes;
use damda_core::ModelError;
use damda_core::ModelErrorKind::{Rejected, Unauthorized};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, Response, redirect};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use super::classify::{RequestFacts, classify_response};
use super::cloud::Signer;
use super::failure::{Failure, cause_without_url};
use super::messages::ErrorMessages;
use super::request::{Body, Request, percent_encode};
use super::retry::with_retries;
use super::settings::ProviderSettings;
use crate::kind::ProviderKind;

/// The longest replies take about a third of this when they are streamed.
pub(super) const MAX_REPLY_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This limits a whole call, even one whose reply keeps arriving.
const TOTAL_TIMEOUT: Duration = Duration::from_secs(1800);

pub(crate) struct Endpoint {
    settings: ProviderSettings,
    /// The first request makes the connection, so a provider that is never used costs nothing.
    connection: OnceCell<Connection>,
}

struct Connection {
    client: Client,
    base_url: Url,
    signer: Option<Signer>,
}

impl Endpoint {
    pub(crate) fn new(settings: ProviderSettings) -> Self {
        Self { settings, connection: OnceCell::new() }
    }

    pub(crate) fn settings(&self) -> &ProviderSettings {
        &self.settings
    }

    pub(crate) fn kind(&self) -> ProviderKind {
        self.settings.kind
    }

    pub(crate) fn messages(&self) -> ErrorMessages<'_> {
        ErrorMessages { settings: &self.settings }
    }

    /// Returns the time by which the next piece of a reply must arrive.
    pub(crate) fn idle_deadline(&self) -> Instant {
        Instant::now() + self.settings.silence
    }

    /// Sends a request and reads its whole reply, with retries.
    pub(crate) async fn fetch(&self, request: &Request, model: &str) -> Result<Bytes, ModelError> {
        with_retries(self.settings.retries, || self.fetch_once(request, model)).await
    }

    /// Sends a request and reads its whole reply, without retries.
    pub(crate) async fn fetch_once(
        &self,
        request: &Request,
        model: &str,
    ) -> Result<Bytes, Failure> {
        let response = self.send(request, RequestFacts::for_model(model)).await?;
        self.read_body(response, MAX_REPLY_BYTES).await
    }

    /// Sends a request once. A status that is not a success becomes a classified failure.
    pub(crate) async fn send(
        &self,
        request: &Request,
        facts: RequestFacts<'_>,
    ) -> Result<Response, Failure> {
        let messages = self.messages();
        let connection = self.connection.get_or_try_init(|| self.connect()).await?;
        let unreachable = |error| messages.unreachable(&connection.base_url, error);
        let mut request = self.build(connection, request).map_err(unreachable)?;
        if let Some(signer) = &connection.signer {
            signer.sign(&mut request).await.map_err(|detail| {
                let cloud = if self.kind() == ProviderKind::Vertex { "Google" } else { "AWS" };
                let happened = format!("has no usable {cloud} credentials");
                messages.error(Unauthorized, &happened, &detail, signer.remedy())
            })?;
        }
        let response = connection.client.execute(request).await.map_err(unreachable)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        // The status alone is enough to report, so a body that cannot be read counts as empty.
        let body = self.read_body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let body = serde_json::from_slice(&body).unwrap_or_default();
        Err(classify_response(messages, status, &headers, &body, facts))
    }

    pub(super) async fn read_body(
        &self,
        mut response: Response,
        max_bytes: usize,
    ) -> Result<Bytes, Failure> {
        let messages = self.messages();
        let mut body = Vec::new();
        let mut deadline = self.idle_deadline();
        loop {
            let next = timeout_at(deadline, response.chunk()).await;
            let next = next.map_err(|_| messages.timed_out())?;
            let Some(chunk) = next.map_err(|error| messages.connection_lost(error))? else {
                return Ok(body.into());
            };
            // Some servers keep a connection alive with blank lines, which are not progress.
            if !chunk.trim_ascii().is_empty() {
                deadline = self.idle_deadline();
            }
            body.extend_from_slice(&chunk);
            if body.len() > max_bytes {
                return Err(Failure::from(messages.interrupted("it does not end")).without_retry());
            }
        }
    }

    async fn connect(&self) -> Result<Connection, ModelError> {
        let settings = &self.settings;
        let messages = self.messages();
        if let Some(problem) = settings.problem() {
            return Err(ModelError::new(Unauthorized, problem));
        }
        let mut default_url = settings.kind.default_base_url().map(str::to_owned);
        let mut signer = None;
        let must_sign = settings.api_key().is_none();
        if settings.kind == ProviderKind::Bedrock && (settings.base_url.is_none() || must_sign) {
            let region = settings.cloud.aws_region().await.map_err(|detail| {
                let remedy = "set AWS_REGION, or region in {table}";
                messages.error(Rejected, "has no usable region", &detail, remedy)
            })?;
            default_url = Some(format!("https://bedrock-runtime.{region}.amazonaws.com"));
            signer = must_sign.then(|| Signer::for_bedrock(&settings.cloud, &region));
        }
        let mut base_url = settings.base_url.clone().or_else(|| Url::parse(&default_url?).ok());
        if settings.kind == ProviderKind::Vertex {
            base_url = self.vertex_url(base_url).await?;
            if must_sign {
                signer = Some(Signer::for_vertex(&settings.cloud).await.map_err(|detail| {
                    let remedy = "check the file that GOOGLE_APPLICATION_CREDENTIALS names";
                    messages.error(
                        Unauthorized,
                        "has no usable Google credentials",
                        &detail,
                        remedy,
                    )
                })?);
            }
        }
        let base_url =
            base_url.ok_or_else(|| messages.unsupported("be found", "set base_url in {table}"))?;
        let client = build_client(&base_url, settings.silence).map_err(|error| {
            let detail = cause_without_url(error);
            let remedy = "install the system's CA certificates";
            messages.error(Rejected, "cannot be reached over HTTPS", &detail, remedy)
        })?;
        Ok(Connection { client, base_url, signer })
    }

    /// The address below which the publishers' models are. An API key needs no project.
    async fn vertex_url(&self, origin: Option<Url>) -> Result<Option<Url>, ModelError> {
        let cloud = &self.settings.cloud;
        let lacks = |what: &str, remedy| {
            self.messages().error(Rejected, &format!("has no usable {what}"), "", remedy)
        };
        let location = cloud.google_location().ok_or_else(|| {
            lacks("region", "correct GOOGLE_CLOUD_LOCATION, or region in {table}")
        })?;
        let place = match cloud.google_project().await {
            Some(project) => format!("/projects/{}/locations/{location}", percent_encode(&project)),
            None if self.settings.api_key().is_some() => String::new(),
            None => {
                return Err(lacks("project", "set GOOGLE_CLOUD_PROJECT, or project in {table}"));
            }
        };
        let host = match location {
            "global" => "aiplatform".into(),
            "us" | "eu" => format!("aiplatform.{location}.rep"),
            region => format!("{region}-aiplatform"),
        };
        let origin = origin.or_else(|| Url::parse(&format!("https://{host}.googleapis.com")).ok());
        Ok(origin.map(|origin| {
            join_url(&origin, ProviderKind::Vertex, &format!("v1{place}/publishers"))
        }))
    }

    fn build(
        &self,
        connection: &Connection,
        request: &Request,
    ) -> reqwest::Result<reqwest::Request> {
        let client = &connection.client;
        let url = join_url(&connection.base_url, self.kind(), &request.path);
        let mut builder = match &request.body {
            Body::Empty => client.get(url),
            Body::Json(json) => {
                client.post(url).header(CONTENT_TYPE, "application/json").body(json.clone())
            }
            Body::Wav(wav) => client.post(url).header(CONTENT_TYPE, "audio/wav").body(wav.clone()),
            Body::WavForm { fields, wav } => client.post(url).multipart(wav_form(fields, wav)?),
        };
        let (key_header, prefix) = self.kind().key_header();
        if let Some(key) = self.settings.api_key()
            && let Ok(mut value) = HeaderValue::try_from(format!("{prefix}{}", key.expose()))
        {
            value.set_sensitive(true);
            builder = builder.header(key_header, value);
        }
        for &(name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        builder.headers(self.settings.headers.0.clone()).build()
    }
}

fn wav_form(fields: &[(&'static str, String)], wav: &Bytes) -> reqwest::Result<Form> {
    let file = Part::stream_with_length(wav.clone(), wav.len() as u64)
        .file_name("speech.wav")
        .mime_str("audio/wav")?;
    let form =
        fields.iter().fold(Form::new(), |form, (name, value)| form.text(*name, value.clone()));
    Ok(form.part("file", file))
}

fn join_url(base_url: &Url, kind: ProviderKind, path: &str) -> Url {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let mut base = base_url.path().trim_end_matches('/');
    // Only OpenAI's base URL includes the API version, but people add it to the others too.
    if !matches!(kind, ProviderKind::OpenAi | ProviderKind::OpenAiCompatible) {
        base = base.trim_end_matches("/v1").trim_end_matches("/v1beta");
    }
    // Vertex AI has the Gemini API's routes under Google's name as a publisher.
    let path = match path.strip_prefix("v1beta/").filter(|_| kind == ProviderKind::Vertex) {
        Some(route) => &format!("google/{route}"),
        None => path,
    };
    let mut url = base_url.clone();
    url.set_path(&format!("{base}/{path}"));
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(url::form_urlencoded::parse(query.as_bytes()));
    }
    url
}

fn build_client(base_url: &Url, idle_timeout: Duration) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("damda/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(idle_timeout)
        .timeout(TOTAL_TIMEOUT.max(idle_timeout))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_joined_without_doubling_the_version_or_losing_the_query() {
        let join =
            |base: &str, kind, path| join_url(&base.parse().unwrap(), kind, path).to_string();
        assert_eq!(
            join("http://localhost/v1/", ProviderKind::OpenAiCompatible, "models"),
            "http://localhost/v1/models"
        );
        assert_eq!(
            join("http://localhost/proxy/v1", ProviderKind::Anthropic, "v1/messages"),
            "http://localhost/proxy/v1/messages"
        );
        assert_eq!(
            join(
                "http://localhost/v1beta?a=1",
                ProviderKind::Gemini,
                "v1beta/models/a%2Fb?alt=sse"
            ),
            "http://localhost/v1beta/models/a%2Fb?a=1&alt=sse"
        );
    }
}
