//! Links to stored media that work without a key, for a while.

use aws_lc_rs::hmac;
use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::uri::Authority;
use damda_core::{ContentHash, MediaRef, OwnerId};
use damda_store::{Store, StoreError};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Server;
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
    pub(crate) async fn open(store: &dyn Store) -> Result<Self, StoreError> {
        let secret = store.secret("links", random_bytes().into()).await?;
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &secret)))
    }

    /// `OWNER.EXPIRY.SIGNATURE`.
    fn token(&self, owner: &OwnerId, hash: ContentHash, expires: i64) -> String {
        let signature = hmac::sign(&self.0, format!("{hash}{owner}.{expires}").as_bytes());
        format!("{owner}.{expires}.{}", hex::encode(signature))
    }

    /// Whose file the token opens, if it is sound and has not expired.
    pub(crate) fn owner(&self, token: &str, hash: ContentHash) -> Option<OwnerId> {
        let (claim, signature) = token.rsplit_once('.')?;
        hmac::verify(&self.0, format!("{hash}{claim}").as_bytes(), &hex::decode(signature).ok()?)
            .ok()?;
        let (owner, expires) = claim.rsplit_once('.')?;
        (Timestamp::now().as_second() <= expires.parse().ok()?).then(|| owner.into())
    }
}

impl Server {
    /// What links begin with, for the sender of these headers.
    pub(crate) fn base_url(&self, headers: &HeaderMap) -> String {
        let host = || Authority::try_from(headers.get(HOST)?.as_bytes()).ok();
        match &self.settings.public_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => host().map(|host| format!("http://{host}")).unwrap_or_default(),
        }
    }

    pub(crate) fn link(&self, base_url: &str, owner: &OwnerId, media: &MediaRef) -> MediaLink {
        let expires =
            Timestamp::now().as_second() + i64::from(self.settings.link_lifetime_secs.get());
        let token = self.links.token(owner, media.hash, expires);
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
}
