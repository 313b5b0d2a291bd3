//! What the bot signs in to its mail servers with.

use super::oauth::OAuthClient;
use crate::error::Result;

pub(super) struct Credentials {
    pub(super) username: String,
    pub(super) source: Source,
}

pub(super) enum Source {
    Password(String),
    OAuth(Box<OAuthClient>),
}

pub(super) enum Secret {
    Password(String),
    AccessToken(String),
}

impl Credentials {
    pub(super) async fn secret(&self) -> Result<Secret> {
        Ok(match &self.source {
            Source::Password(password) => Secret::Password(password.clone()),
            Source::OAuth(client) => Secret::AccessToken(client.access_token().await?),
        })
    }

    /// After a server has refused it, the next sign-in asks for a new access token.
    pub(super) async fn forget_token(&self) {
        if let Source::OAuth(client) = &self.source {
            client.forget_token().await;
        }
    }
}
