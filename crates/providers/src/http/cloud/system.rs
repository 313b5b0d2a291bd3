//! What the signing library needs of this machine.

use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use aws_lc_rs::{digest, hmac};
use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Error, FileRead, HttpSend};
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;

use crate::http::failure::cause_without_url;

/// This is short because the metadata service never answers outside a cloud.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// Gives the signing library the cryptography and the HTTP client that the rest of Damda uses.
#[derive(Debug)]
pub(super) struct System;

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

    fn rsa_pkcs1v15_sha256_sign(
        &self,
        pem: &[u8],
        message: &[u8],
    ) -> reqsign_core::Result<Vec<u8>> {
        let unusable = || Error::credential_invalid("the private key is not an RSA key in PKCS #8");
        let der = PrivatePkcs8KeyDer::from_pem_slice(pem).map_err(|_| unusable())?;
        let key = RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).map_err(|_| unusable())?;
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature)
            .map_err(|_| unusable())?;
        Ok(signature)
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
            Error::unexpected(format!("cannot run the credentials' command: {error}"))
        })?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}
