//! Checks a mail's DKIM signatures (RFC 6376), which are the only proof of who sent it.

use std::net::SocketAddr;
use std::time::Duration;

use mail_auth::dkim::Signature;
use mail_auth::hickory_resolver::config::{NameServerConfig, ResolverConfig, ResolverOpts};
use mail_auth::{AuthenticatedMessage, DkimResult, MessageAuthenticator};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_SIGNATURES: usize = 5;

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Signed,
    Unsigned,
    /// DNS failed, so asking again later may give another verdict.
    KeyUnavailable,
}

pub(super) struct Verifier {
    authenticator: MessageAuthenticator,
}

impl Verifier {
    /// Without a `dns_server`, the system's resolver is used.
    pub(super) fn new(dns_server: Option<SocketAddr>) -> Result<Self, String> {
        let authenticator = match dns_server {
            None => MessageAuthenticator::new_system_conf(),
            Some(address) => {
                let mut server = NameServerConfig::udp_and_tcp(address.ip());
                for connection in &mut server.connections {
                    connection.port = address.port();
                }
                let config = ResolverConfig::from_name_servers(vec![server]);
                MessageAuthenticator::new(config, ResolverOpts::default())
            }
        };
        let authenticator = authenticator
            .map_err(|error| format!("DNS cannot be used ({error}); set dns_server"))?;
        Ok(Self { authenticator })
    }

    /// Checks that the sender's domain, or a parent of it, has signed `From`, any `Subject` and
    /// the whole body.
    pub(super) async fn verify(&self, raw: &[u8], sender: &str) -> Verdict {
        // This parser leaves out a signature that covers only a part of the body.
        let Some(mut mail) = AuthenticatedMessage::parse(raw) else { return Verdict::Unsigned };
        let domain = sender.rsplit('@').next().unwrap_or_default();
        // The subject is read as the sender's words, so nobody else may have added it.
        let has_subject =
            mail.headers.iter().any(|(name, _)| name.trim_ascii().eq_ignore_ascii_case(b"subject"));
        // Other signatures prove nothing, and a forger's own DNS server could hold up the inbox.
        mail.dkim_headers.retain(|signature| {
            let signature = &signature.header;
            is_aligned(signature, domain)
                && covers(signature, "from")
                && (!has_subject || covers(signature, "subject"))
        });
        mail.dkim_headers.truncate(MAX_SIGNATURES);

        let verifying = self.authenticator.verify_dkim(&mail);
        let Ok(outputs) = tokio::time::timeout(LOOKUP_TIMEOUT, verifying).await else {
            return Verdict::KeyUnavailable;
        };
        let mut results = outputs.iter().map(|output| output.result());
        if results.clone().any(|result| *result == DkimResult::Pass) {
            Verdict::Signed
        } else if results.any(|result| matches!(result, DkimResult::TempError(_))) {
            Verdict::KeyUnavailable
        } else {
            Verdict::Unsigned
        }
    }
}

/// Whether the signature is by this domain or by a parent of it.
fn is_aligned(signature: &Signature, domain: &str) -> bool {
    let subdomain = domain.strip_suffix(&signature.d.to_lowercase());
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

fn covers(signature: &Signature, header: &str) -> bool {
    signature.h.iter().any(|name| name.eq_ignore_ascii_case(header))
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use mail_auth::common::crypto::Ed25519Key;
    use mail_auth::common::headers::HeaderWriter;
    use mail_auth::dkim::DkimSigner;
    use tokio::net::UdpSocket;

    use super::*;

    const SENDER: &str = "writer@mail.example.org";
    const MAIL: &str = "From: writer@mail.example.org\r\nSubject: Trip\r\n\r\nHello\r\n";
    const NO_ERROR: u8 = 0;
    const SERVER_FAILURE: u8 = 2;
    const NO_SUCH_DOMAIN: u8 = 3;

    /// Signs `MAIL` with a new key, lets `tamper` change it, and verifies it against a loopback
    /// DNS server that answers with `response_code`.
    async fn verdict(
        domain: &str,
        headers: &[&str],
        response_code: u8,
        tamper: fn(String) -> String,
    ) -> Verdict {
        let key = Ed25519Key::from_pkcs8_der(&Ed25519Key::generate_pkcs8().unwrap()).unwrap();
        let record = format!("v=DKIM1; k=ed25519; p={}", BASE64_STANDARD.encode(key.public_key()));
        let signer =
            DkimSigner::from_key(key).domain(domain).selector("s").headers(headers.iter().copied());
        let mail = tamper(signer.sign(MAIL.as_bytes()).unwrap().to_header() + MAIL);

        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let verifier = Verifier::new(Some(socket.local_addr().unwrap())).unwrap();
        tokio::spawn(async move {
            let mut query = [0; 512];
            while let Ok((_, client)) = socket.recv_from(&mut query).await {
                let response = dns_response(&query, response_code, &record);
                socket.send_to(&response, client).await.unwrap();
            }
        });
        verifier.verify(mail.as_bytes(), SENDER).await
    }

    /// Builds a response with one TXT record, or with none for an error (RFC 1035, section 4.1).
    fn dns_response(query: &[u8], response_code: u8, record: &str) -> Vec<u8> {
        let answers = u8::from(response_code == NO_ERROR);
        let name_length = query[12..].iter().position(|&byte| byte == 0).unwrap() + 1;
        let mut response = query[..2].to_vec();
        response.extend([0x81, 0x80 | response_code, 0, 1, 0, answers, 0, 0, 0, 0]);
        response.extend(&query[12..12 + name_length + 4]);
        if answers > 0 {
            let length = u8::try_from(record.len()).unwrap();
            response.extend([0xc0, 12, 0, 16, 0, 1, 0, 0, 0, 60, 0, length + 1, length]);
            response.extend(record.as_bytes());
        }
        response
    }

    #[tokio::test]
    async fn only_the_senders_domain_or_its_parent_may_sign() {
        for (domain, expected) in [
            ("mail.example.org", Verdict::Signed),
            ("example.org", Verdict::Signed),
            ("ample.org", Verdict::Unsigned),
            ("other.example", Verdict::Unsigned),
        ] {
            let found = verdict(domain, &["From", "Subject"], NO_ERROR, |mail| mail).await;
            assert_eq!(found, expected, "{domain}");
        }
    }

    #[tokio::test]
    async fn the_signature_must_cover_the_sender_the_subject_and_the_body() {
        for header in ["From", "Subject"] {
            let found = verdict("example.org", &[header], NO_ERROR, |mail| mail).await;
            assert_eq!(found, Verdict::Unsigned, "only {header} is signed");
        }
        let appended = |mail| mail + "More\r\n";
        let found = verdict("example.org", &["From", "Subject"], NO_ERROR, appended).await;
        assert_eq!(found, Verdict::Unsigned);
    }

    #[tokio::test]
    async fn a_dns_failure_differs_from_a_missing_key() {
        for (response_code, expected) in
            [(SERVER_FAILURE, Verdict::KeyUnavailable), (NO_SUCH_DOMAIN, Verdict::Unsigned)]
        {
            let found = verdict("example.org", &["From", "Subject"], response_code, |mail| mail);
            assert_eq!(found.await, expected);
        }
    }
}
