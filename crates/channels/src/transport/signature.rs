//! Checks the HMAC with which a network signs its calls to a webhook.

use aws_lc_rs::hmac;
use damda_core::channel::ChannelFault;

use crate::error::Result;

pub(crate) struct SigningKey(hmac::Key);

impl SigningKey {
    pub(crate) fn new(app_secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, app_secret.as_bytes()))
    }

    pub(crate) fn verify(&self, body: &[u8], signature: Option<Vec<u8>>) -> Result<()> {
        match signature {
            Some(signature) if hmac::verify(&self.0, body, &signature).is_ok() => Ok(()),
            _ => Err(ChannelFault::Unauthorized
                .because("the body is not signed with the channel's app_secret")),
        }
    }
}
