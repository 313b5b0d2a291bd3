//! Checks a mail's DKIM signatures (RFC 6376). Any header can be forged, and a signature cannot.

use std::net::SocketAddr;
use std::time::Duration;

use mail_auth::hickory_resolver::config::{NameServerConfig, ResolverConfig, ResolverOpts};
use mail_auth::{AuthenticatedMessage, DkimResult, MessageAuthenticator};

const LOOKUPS_WITHIN: Duration = Duration::from_secs(30);
const MAX_SIGNATURES: usize = 5;

pub(super) enum Verdict {
    Signed,
    Unsigned,
    /// The key could not be looked up for now.
    Unknown,
}

pub(super) struct Verifier(MessageAuthenticator);

impl Verifier {
    /// Without `dns_server`, it asks the system's.
    pub(super) fn new(dns_server: Option<SocketAddr>) -> Result<Self, String> {
        let authenticator = match dns_server {
            None => MessageAuthenticator::new_system_conf(),
            Some(address) => {
                let mut server = NameServerConfig::udp_and_tcp(address.ip());
                server
                    .connections
                    .iter_mut()
                    .for_each(|connection| connection.port = address.port());
                let config = ResolverConfig::from_name_servers(vec![server]);
                MessageAuthenticator::new(config, ResolverOpts::default())
            }
        };
        authenticator
            .map(Self)
            .map_err(|error| format!("DNS cannot be used ({error}); set dns_server"))
    }

    /// Whether the sender's domain, or one above it, has signed `From` and the whole body.
    pub(super) async fn verify(&self, raw: &[u8], sender: &str) -> Verdict {
        let Some(mut mail) = AuthenticatedMessage::parse(raw) else { return Verdict::Unsigned };
        let domain = sender.rsplit('@').next().unwrap_or_default();
        // Others prove nothing, and a forger's own DNS server could hold up the inbox.
        mail.dkim_headers.retain(|signature| {
            let signature = &signature.header;
            let rest = domain.strip_suffix(&signature.d.to_lowercase());
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
                && signature.h.iter().any(|name| name.eq_ignore_ascii_case("from"))
        });
        mail.dkim_headers.truncate(MAX_SIGNATURES);
        let Ok(outputs) = tokio::time::timeout(LOOKUPS_WITHIN, self.0.verify_dkim(&mail)).await
        else {
            return Verdict::Unknown;
        };
        let mut results = outputs.iter().map(|output| output.result());
        if results.clone().any(|result| *result == DkimResult::Pass) {
            Verdict::Signed
        } else if results.any(|result| matches!(result, DkimResult::TempError(_))) {
            Verdict::Unknown
        } else {
            Verdict::Unsigned
        }
    }
}
