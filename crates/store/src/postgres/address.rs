//! A `database_url`, as the settings of a connection. No error shows the URL, which holds a password.

use std::sync::Arc;

use rustls_platform_verifier::ConfigVerifierExt;
use tokio_postgres::config::{Config, Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

const USUAL_POOL_SIZE: usize = 16;
/// A paused server's locks end with its transaction. Every statement has an index, which a planner
/// might pass over for an owner who has a large share of the rows.
const SETTINGS: &str = "-c idle_in_transaction_session_timeout=5s -c enable_seqscan=off -c jit=off \
                        -c hnsw.ef_search=200 -c client_min_messages=warning";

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
    // Whoever cannot check a certificate must say so, and never gets less than was asked for.
    let is_plain = match mode.as_deref() {
        None => authority.is_none() && config.get_hosts().iter().all(is_local),
        Some("disable") => true,
        Some("require" | "verify-ca" | "verify-full") => false,
        Some(_) => return Err("sslmode must be verify-full or disable".into()),
    };
    let options = format!("{SETTINGS} {}", config.get_options().unwrap_or_default());
    config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require }).options(options);
    if config.get_application_name().is_none() {
        config.application_name("damda");
    }
    let place =
        base.rsplit('@').next().unwrap_or_default().rsplit("//").next().unwrap_or_default().into();
    Ok(Address {
        config,
        tls: MakeRustlsConnect::new(tls(is_plain, authority.as_deref())?),
        pool_size,
        place,
    })
}

fn tls(is_plain: bool, authority: Option<&str>) -> Result<ClientConfig, String> {
    if authority.is_none() && !is_plain {
        return ClientConfig::with_platform_verifier().map_err(|error| error.to_string());
    }
    let mut roots = RootCertStore::empty();
    if let Some(file) = authority {
        let unreadable = |error| format!("cannot read the certificates in {file}: {error}");
        roots.add_parsable_certificates(
            CertificateDer::pem_file_iter(file).map_err(unreadable)?.flatten(),
        );
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let builder =
        builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
