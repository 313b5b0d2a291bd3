//! Signs requests for AWS and Google Cloud, with credentials from where their own tools look.

mod system;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use damda_core::ContentHash;
use reqsign_aws_v4::{self as aws, PercentEncodingMode, SharedConfig};
use reqsign_core::{Context, StaticEnv};
use reqsign_google as google;
use serde::Deserialize;

use system::System;

const SIGNING_TIMEOUT: Duration = Duration::from_secs(60);
const GOOGLE_FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// Where to find a cloud's credentials and region.
#[derive(Clone, Default)]
pub struct CloudSettings {
    /// The cloud's own variables.
    pub variables: HashMap<String, String>,
    /// The folder that holds `.aws` and `.config/gcloud`.
    pub home: Option<PathBuf>,
}

/// The fields of a service account's file that the signing library leaves to its caller.
#[derive(Default, Deserialize)]
struct GoogleFile {
    project_id: Option<String>,
    token_uri: Option<String>,
}

/// A region becomes part of a host name, so it must not hold other characters.
fn is_region(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

impl CloudSettings {
    fn context(&self) -> Context {
        let env = StaticEnv { home_dir: self.home.clone(), envs: self.variables.clone() };
        Context::new()
            .with_env(env)
            .with_crypto(System)
            .with_file_read(System)
            .with_http_send(System)
            .with_command_execute(System)
    }

    pub(crate) async fn aws_region(&self) -> Result<String, String> {
        let region = SharedConfig::new()
            .resolve_region(&self.context())
            .await
            .map_err(|error| error.to_string())?;
        region.filter(|name| is_region(name)).ok_or_else(String::new)
    }

    pub(crate) fn google_location(&self) -> Option<&str> {
        let location = self.variables.get("GOOGLE_CLOUD_LOCATION").map_or("global", String::as_str);
        is_region(location).then_some(location)
    }

    pub(crate) async fn google_project(&self) -> Option<String> {
        match self.variables.get("GOOGLE_CLOUD_PROJECT") {
            Some(project) => Some(project.clone()),
            None => self.google_file().await.project_id,
        }
    }

    /// Signing reports a file that cannot be read.
    async fn google_file(&self) -> GoogleFile {
        let Some(path) = self.variables.get(GOOGLE_FILE_VARIABLE) else {
            return GoogleFile::default();
        };
        serde_json::from_slice(&tokio::fs::read(path).await.unwrap_or_default()).unwrap_or_default()
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
            .iter()
            .filter_map(|name| self.variables.get(*name))
            .map(String::as_str)
            .filter(|secret| !secret.is_empty())
    }
}

pub(crate) enum Signer {
    Aws(reqsign_core::Signer<aws::Credential>),
    Google(reqsign_core::Signer<google::Credential>),
}

impl Signer {
    pub(crate) fn for_bedrock(settings: &CloudSettings, region: &str) -> Self {
        // Every service but S3 encodes the path a second time.
        let signer = aws::RequestSigner::new("bedrock", region)
            .with_percent_encoding_mode(PercentEncodingMode::Double);
        let credentials = aws::DefaultCredentialProvider::new();
        Self::Aws(reqsign_core::Signer::new(settings.context(), credentials, signer))
    }

    pub(crate) async fn for_vertex(settings: &CloudSettings) -> Result<Self, String> {
        let mut signer = google::RequestSigner::new("aiplatform");
        if let Some(address) = settings.google_file().await.token_uri {
            signer = signer.with_token_uri(address).map_err(|error| error.to_string())?;
        }
        let context = settings.context();
        // A file that is named and unusable must not give way to another account's credentials.
        Ok(Self::Google(match settings.variables.get(GOOGLE_FILE_VARIABLE) {
            Some(path) => reqsign_core::Signer::new(
                context,
                google::FileCredentialProvider::new(path),
                signer,
            ),
            None => {
                reqsign_core::Signer::new(context, google::DefaultCredentialProvider::new(), signer)
            }
        }))
    }

    /// What to do when it finds no credentials.
    pub(crate) fn remedy(&self) -> &'static str {
        match self {
            Self::Aws(_) => {
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or \
                 AWS_BEARER_TOKEN_BEDROCK"
            }
            Self::Google(_) => {
                "set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"
            }
        }
    }

    pub(crate) async fn sign(&self, request: &mut reqwest::Request) -> Result<(), String> {
        let head = http::Request::builder().method(request.method()).uri(request.url().as_str());
        let (mut head, ()) = head.body(()).map_err(|error| error.to_string())?.into_parts();
        head.headers.extend(request.headers().clone());
        let signing = async {
            match self {
                Self::Aws(signer) => {
                    let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
                    let hash = ContentHash::of(body).to_string().parse();
                    head.headers.insert("x-amz-content-sha256", hash.expect("a hash is ASCII"));
                    signer.sign(&mut head, None).await
                }
                Self::Google(signer) => signer.sign(&mut head, None).await,
            }
        };
        tokio::time::timeout(SIGNING_TIMEOUT, Box::pin(signing))
            .await
            .map_err(|_| "finding them took too long".to_owned())?
            .map_err(|error| error.to_string())?;
        *request.headers_mut() = head.headers;
        Ok(())
    }
}
