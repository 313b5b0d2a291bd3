//! Parses a provider's JSON into serde types, with errors that name the field.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Says how a reply differs from what its protocol prescribes.
#[derive(Debug)]
pub(crate) struct Malformed(pub(crate) String);

impl Malformed {
    pub(crate) fn new(problem: &str) -> Self {
        Self(problem.to_owned())
    }
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value) -> Result<T, Malformed> {
    serde_path_to_error::deserialize(value).map_err(|error| Malformed(error.to_string()))
}

/// Goes through `Value`, so that each type is compiled for one deserializer only.
pub(crate) fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, Malformed> {
    parse(&to_value(body)?)
}

pub(crate) fn to_value(body: &[u8]) -> Result<Value, Malformed> {
    serde_json::from_slice(body).map_err(|_| Malformed::new("it is not JSON"))
}

/// Returns an object's `type`, which tells the caller what to parse the object as.
///
/// A tagged serde enum would do both at once, but it could not give the name of an unknown type.
pub(crate) fn type_of(value: &Value) -> Result<String, Malformed> {
    #[derive(Deserialize)]
    struct Tagged {
        r#type: String,
    }
    Ok(parse::<Tagged>(value)?.r#type)
}

/// Reads a field as `None` if it has another shape. Use it only for hints whose shape differs
/// between servers, and never for a reply's content.
pub(crate) fn if_readable<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    field: D,
) -> Result<Option<T>, D::Error> {
    Ok(parse(&Value::deserialize(field)?).ok())
}
