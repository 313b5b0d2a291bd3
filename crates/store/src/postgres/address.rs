//! A `database_url`, as the settings of a connection. No error shows the URL, which holds a password.

use std::sync::Arc;

use rustls_platform_verifier::ConfigVerifierExt;
use tokio_postgres::config::{Config, Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::unverified::AnyCertificate;

const USUAL_POOL_SIZE: usize = 16;

pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    pub(super) pool_size: usize,
    pub(super) place: String,
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

pub(super) fn read(url: &str) -> Result<Address, String> {
    let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
    if !base.starts_with("postgres://") && !base.starts_with("postgresql://") {
        return Err("write it as postgres://USER:PASSWORD@HOST/DATABASE".into());
    }
    let mut mode = None;
    let mut authority = None;
    let mut pool_size = USUAL_POOL_SIZE;
    let mut rest = Vec::new();
    for pair in query.split('&') {
        let Some((name, value)) = url::form_urlencoded::parse(pair.as_bytes()).next() else {
            continue;
        };
        match &*name {
            "sslmode" => mode = Some(value),
            "sslrootcert" => authority = Some(value).filter(|file| file != "system"),
            "pool_size" => {
                pool_size = value
                    .parse()
                    .ok()
                    .filter(|&size| size > 1)
                    .ok_or("pool_size must be 2 or more")?
            }
            _ => rest.push(pair),
        }
    }
    let mut config: Config = format!("{base}?{}", rest.join("&"))
        .parse()
        .map_err(|error| damda_core::root_cause(&error))?;
    let mode = match mode.as_deref() {
        None if authority.is_none() && config.get_hosts().iter().all(is_local) => SslMode::Disable,
        Some("disable") => SslMode::Disable,
        Some("allow" | "prefer") => SslMode::Prefer,
        // libpq checks less for the first two of these.
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => {
            return Err(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into(),
            );
        }
    };
    config.ssl_mode(mode);
    if config.get_application_name().is_none() {
        config.application_name("damda");
    }
    let place =
        base.rsplit('@').next().unwrap_or_default().rsplit("//").next().unwrap_or_default().into();
    Ok(Address {
        config,
        tls: MakeRustlsConnect::new(tls(mode, authority.as_deref())?),
        pool_size,
        place,
    })
}

fn tls(mode: SslMode, authority: Option<&str>) -> Result<ClientConfig, String> {
    if authority.is_none() && mode == SslMode::Require {
        return ClientConfig::with_platform_verifier().map_err(|error| error.to_string());
    }
    let provider = Arc::new(aws_lc_rs::default_provider());
    let any = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
    let builder = ClientConfig::builder_with_provider(provider);
    let builder =
        builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    let Some(file) = authority else {
        return Ok(builder.dangerous().with_custom_certificate_verifier(any).with_no_client_auth());
    };
    let unreadable = |error| format!("cannot read the certificates in {file}: {error}");
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(file).map_err(unreadable)?.flatten(),
    );
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
