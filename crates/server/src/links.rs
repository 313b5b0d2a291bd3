//! Links to stored media that work without a key, for a while.

use aws_lc_rs::hmac;
use damda_core::{ContentHash, MediaRef, OwnerId};
use damda_engine::Keys;
use damda_store::StoreError;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::random_bytes;

pub(crate) struct Links(hmac::Key);

/// A stored file.
#[derive(Serialize, ToSchema)]
pub(crate) struct MediaLink {
    /// `image`, `audio`, `video` or `document`.
    r#type: String,
    name: String,
    mime: String,
    bytes: u64,
    /// It needs no key, and expires.
    pub(crate) url: String,
}

impl Links {
    /// The secret is in the database, so that links outlast a restart.
    pub(crate) async fn open(keys: &Keys) -> Result<Self, StoreError> {
        let secret = keys.secret("links", random_bytes().into()).await?;
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &secret)))
    }

    /// A link under `base_url` that works for so many seconds.
    pub(crate) fn link(
        &self,
        base_url: &str,
        owner: &OwnerId,
        media: &MediaRef,
        lifetime_secs: i64,
    ) -> MediaLink {
        let token = self.token(owner, media.hash, lifetime_secs);
        let kind =
            ["image", "audio", "video"].into_iter().find(|kind| media.mime.starts_with(kind));
        MediaLink {
            r#type: kind.unwrap_or("document").into(),
            name: media.name.clone(),
            mime: media.mime.clone(),
            bytes: media.bytes,
            url: format!("{base_url}/api/media/{}?token={token}", media.hash),
        }
    }

    /// `OWNER.ISSUED.EXPIRY.SIGNATURE`, with the first time in microseconds and the second in seconds.
    fn token(&self, owner: &OwnerId, hash: ContentHash, lifetime_secs: i64) -> String {
        let now = Timestamp::now();
        let claim = format!("{owner}.{}.{}", now.as_microsecond(), now.as_second() + lifetime_secs);
        let signature = hmac::sign(&self.0, format!("{hash}{claim}").as_bytes());
        format!("{claim}.{}", hex::encode(signature))
    }

    /// Whose file the token opens and when it was issued, if it is sound and has not expired.
    pub(crate) fn verify(&self, token: &str, hash: ContentHash) -> Option<(OwnerId, Timestamp)> {
        let (claim, signature) = token.rsplit_once('.')?;
        hmac::verify(&self.0, format!("{hash}{claim}").as_bytes(), &hex::decode(signature).ok()?)
            .ok()?;
        let (claim, expires) = claim.rsplit_once('.')?;
        let (owner, issued) = claim.rsplit_once('.')?;
        let issued_at = Timestamp::from_microsecond(issued.parse().ok()?).ok()?;
        (Timestamp::now().as_second() <= expires.parse().ok()?).then(|| (owner.into(), issued_at))
    }
}
