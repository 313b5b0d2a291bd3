//! Checks that a call to the webhook comes from WhatsApp.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use damda_core::channel::ChannelFault;
use url::form_urlencoded;

use crate::error::Result;
use crate::transport::signature::SigningKey;

pub(super) struct WebhookVerifier {
    signing_key: SigningKey,
    verify_token: String,
}

impl WebhookVerifier {
    pub(super) fn new(app_secret: &str, verify_token: String) -> Self {
        Self { signing_key: SigningKey::new(app_secret), verify_token }
    }

    /// Checks the GET with which WhatsApp subscribes, and gives the challenge to send back.
    pub(super) fn handshake(&self, query: &str) -> Result<String> {
        let parameter = |wanted: &str| {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted);
            found.map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        let token = parameter("hub.verify_token");
        let has_token = verify_slices_are_equal(token.as_bytes(), self.verify_token.as_bytes());
        if has_token.is_err() || parameter("hub.mode") != "subscribe" {
            return Err(ChannelFault::Unauthorized
                .because("this is no subscription with the channel's verify_token"));
        }
        Ok(parameter("hub.challenge"))
    }

    /// Checks the signature of a POST.
    pub(super) fn verify(&self, headers: &[(&str, &str)], body: &[u8]) -> Result<()> {
        let header = headers.iter().find(|(name, _)| *name == "x-hub-signature-256");
        let signature =
            header.and_then(|(_, value)| hex::decode(value.strip_prefix("sha256=")?).ok());
        self.signing_key.verify(body, signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // The key, the data and the HMAC are test case 2 of RFC 4231.
    const BODY: &[u8] = b"what do ya want for nothing?";
    const SIGNATURE: &str =
        "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";

    fn verifier() -> WebhookVerifier {
        WebhookVerifier::new("Jefe", "open sesame".into())
    }

    #[test]
    fn only_the_whole_signature_of_this_body_is_accepted() {
        let verify =
            |signature, body| verifier().verify(&[("x-hub-signature-256", signature)], body);
        verify(SIGNATURE, BODY).unwrap();
        assert!(verify(SIGNATURE, b"another body").is_err());
        for wrong in ["", "sha256=", "sha256=zz", &SIGNATURE[7..], &SIGNATURE[..69]] {
            assert_eq!(verify(wrong, BODY).unwrap_err().kind, ChannelFault::Unauthorized);
        }
        assert!(verifier().verify(&[], BODY).is_err());
    }

    #[test]
    fn the_handshake_needs_the_mode_and_the_whole_token() {
        let query = "hub.mode=subscribe&hub.verify_token=open+sesame&hub.challenge=7";
        assert_eq!(verifier().handshake(query).unwrap(), "7");
        for wrong in [query.replace("+sesame", ""), query.replace("subscribe", "x"), String::new()]
        {
            assert!(verifier().handshake(&wrong).is_err(), "{wrong}");
        }
    }
}
