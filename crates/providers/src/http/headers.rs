//! The user's own headers for a provider.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::de::{Deserialize, Deserializer, Error};

/// These say how the body is framed, which only the HTTP client knows.
const RESERVED: [&str; 4] = ["connection", "content-length", "content-type", "transfer-encoding"];

/// Headers that go with every request. Their values may be secrets, and are never printed.
#[derive(Clone, Default)]
pub struct Headers(pub(super) HeaderMap);

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        let table = BTreeMap::<String, String>::deserialize(table)
            .map_err(|_| D::Error::custom("headers is a table of names and quoted values"))?;
        let mut headers = HeaderMap::new();
        for (name, value) in table {
            let parsed = HeaderName::try_from(&name).ok();
            let parsed = parsed.filter(|name| !RESERVED.contains(&name.as_str()));
            let Some((parsed, mut value)) = parsed.zip(HeaderValue::try_from(value.trim()).ok())
            else {
                return Err(D::Error::custom(format!(
                    "the header `{name:.40}` cannot be sent like this"
                )));
            };
            value.set_sensitive(true);
            headers.insert(parsed, value);
        }
        Ok(Self(headers))
    }
}
