//! Signs requests with AWS SigV4, finding credentials where AWS's own tools look for them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use aws_lc_rs::{digest, hmac};
use bytes::Bytes;
use damda_core::ContentHash;
use reqsign_aws_v4::{
    Credential, DefaultCredentialProvider, PercentEncodingMode, RequestSigner, SharedConfig,
};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, StaticEnv};

use super::failure::cause_without_url;

/// This is short because the instance metadata service never answers outside EC2.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const SIGNING_TIMEOUT: Duration = Duration::from_secs(60);

/// Where to find AWS credentials and the region.
#[derive(Clone, Default)]
pub struct AwsSettings {
    /// The `AWS_` variables.
    pub variables: HashMap<String, String>,
    /// The folder that holds `.aws`.
    pub home: Option<PathBuf>,
}

impl AwsSettings {
    fn context(&self) -> Context {
        let env = StaticEnv { home_dir: self.home.clone(), envs: self.variables.clone() };
        Context::new()
            .with_env(env)
            .with_crypto(System)
            .with_file_read(System)
            .with_http_send(System)
            .with_command_execute(System)
    }

    pub(crate) async fn region(&self) -> Result<String, String> {
        let region = SharedConfig::new()
            .resolve_region(&self.context())
            .await
            .map_err(|error| error.to_string())?;
        // The region becomes part of a host name, so it must not hold other characters.
        region
            .filter(|name| {
                !name.is_empty()
                    && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            })
            .ok_or_else(String::new)
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
            .iter()
            .filter_map(|name| self.variables.get(*name))
            .map(String::as_str)
            .filter(|secret| !secret.is_empty())
    }
}

pub(crate) struct Signer(reqsign_core::Signer<Credential>);

impl Signer {
    pub(crate) fn new(settings: &AwsSettings, region: &str) -> Self {
        // Every service but S3 encodes the path a second time.
        let signer = RequestSigner::new("bedrock", region)
            .with_percent_encoding_mode(PercentEncodingMode::Double);
        Self(reqsign_core::Signer::new(
            settings.context(),
            DefaultCredentialProvider::new(),
            signer,
        ))
    }

    pub(crate) async fn sign(&self, request: &mut reqwest::Request) -> Result<(), String> {
        let hash =
            ContentHash::of(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default());
        let head = http::Request::builder()
            .method(request.method())
            .uri(request.url().as_str())
            .header("x-amz-content-sha256", hash.to_string());
        let (mut head, ()) = head.body(()).map_err(|error| error.to_string())?.into_parts();
        head.headers.extend(request.headers().clone());
        let signing = tokio::time::timeout(SIGNING_TIMEOUT, self.0.sign(&mut head, None)).await;
        signing
            .map_err(|_| "finding them took too long".to_owned())?
            .map_err(|error| error.to_string())?;
        *request.headers_mut() = head.headers;
        Ok(())
    }
}

/// Gives the signing library the cryptography and the HTTP client that the rest of Damda uses.
#[derive(Debug)]
struct System;

fn to_array<const N: usize>(bytes: &[u8]) -> reqsign_core::Result<[u8; N]> {
    bytes.try_into().map_err(|_| Error::unexpected("a digest has the wrong length"))
}

impl CryptoProvider for System {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        to_array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input).as_ref())
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        to_array(digest::digest(&digest::SHA256, input).as_ref())
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        to_array(
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input).as_ref(),
        )
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input).as_ref())
    }
}

impl FileRead for System {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        tokio::fs::read(path)
            .await
            .map_err(|error| Error::unexpected(format!("cannot read {path}")).with_source(error))
    }
}

impl HttpSend for System {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        let exchange = async {
            // Only the instance's or container's metadata service uses plain HTTP, and a proxy
            // cannot reach it.
            let client = match request.uri().scheme_str() {
                Some("http") => {
                    reqwest::Client::builder().no_proxy().connect_timeout(METADATA_CONNECT_TIMEOUT)
                }
                _ => reqwest::Client::builder(),
            };
            let response = client.build()?.execute(request.try_into()?).await?;
            let status = response.status();
            let headers = response.headers().clone();
            let mut whole = http::Response::new(response.bytes().await?);
            *whole.status_mut() = status;
            *whole.headers_mut() = headers;
            Ok(whole)
        };
        exchange.await.map_err(|error| Error::unexpected(cause_without_url(error)))
    }
}

impl CommandExecute for System {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        let output =
            tokio::process::Command::new(program).args(arguments).kill_on_drop(true).output().await;
        let output = output.map_err(|error| {
            Error::unexpected(format!("cannot run credential_process: {error}"))
        })?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}
