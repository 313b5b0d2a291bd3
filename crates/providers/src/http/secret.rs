//! Holds a key or token so that it cannot be printed by accident.

use serde::de::{Deserialize, Deserializer, Error};

/// A key or token. It has no `Display`, and its `Debug` hides it.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Trims a pasted secret. Returns `None` if it is blank or could not go in an HTTP header.
    pub fn new(value: &str) -> Option<Self> {
        let value = value.trim();
        (!value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self(value.to_owned()))
    }

    /// Returns the value, which should go only into the request that needs it.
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
    /// Serde's usual errors quote the value, so this gives an error of its own.
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        let secret = String::deserialize(value).ok().and_then(|text| Self::new(&text));
        secret.ok_or_else(|| D::Error::custom("a secret must be quoted ASCII text without spaces"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_trimmed_and_never_printed() {
        let secret = Secret::new(" sk-77b1\n").unwrap();
        assert_eq!(secret.expose(), "sk-77b1");
        assert_eq!(format!("{secret:?}"), "[secret]");
        for unusable in [r#""sk 77b1""#, "7701"] {
            let error = serde_json::from_str::<Secret>(unusable).unwrap_err();
            assert!(!error.to_string().contains("77"), "{error}");
        }
    }
}
