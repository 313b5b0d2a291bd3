//! A value that must not be shown.

use serde::de::{Deserialize, Deserializer, Error};

/// A key or token. It has no `Display`, and its `Debug` hides it.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Takes a secret as it was pasted; `None` if it is blank or could not go in an HTTP header.
    pub fn new(value: &str) -> Option<Self> {
        let value = value.trim();
        (!value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self(value.to_owned()))
    }

    /// The value, for the request that it is meant for.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("[secret]")
    }
}

impl<'de> Deserialize<'de> for Secret {
    /// Its error never quotes the value, as the usual ones do.
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        let secret = String::deserialize(value).ok().and_then(|text| Self::new(&text));
        secret.ok_or_else(|| D::Error::custom("a secret must be quoted ASCII text without spaces"))
    }
}
