//! Decodes a network's JSON into the types of its `payloads` module.
//!
//! Every payload is read by the same rules:
//!
//! - Unknown fields are ignored.
//! - A field that is `null` or `""` counts as absent, so a required string is never empty.
//! - A malformed field or list item is left out, and reported by its path. If the field is
//!   required, the object around it is left out in turn. Decoding fails only when that reaches the
//!   top, so a bad thumbnail does not lose its message.
//!
//! Payload types must not use `flatten`, `untagged` or `tag`, because serde then loses the path.
//! A batch is declared as `Vec<Value>` and read with [`events`], so that its items are independent.

use std::fmt;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

/// Each removal costs another pass over the payload. After this many, a bad item has its whole list
/// left out, so that a long list cannot make decoding slow.
const MAX_ITEM_REMOVALS: usize = 32;

/// A field that could not be read. It never holds the field's value, which may be a person's text
/// or a secret.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FieldError {
    /// The field's path, such as `message.chat.id`. It is empty for the whole payload.
    path: String,
    is_missing: bool,
}

/// A payload, and the malformed fields that were left out of it.
pub(crate) struct Decoded<T> {
    pub(crate) value: T,
    pub(crate) left_out: Vec<FieldError>,
}

/// An integer that a network writes with or without quotes.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Integer(pub(crate) i64);

/// Decodes a payload, and logs nothing.
pub(crate) fn payload<T: DeserializeOwned>(json: &Value) -> Result<Decoded<T>, FieldError> {
    let mut json = without_blanks(json);
    let mut removals = Removals::default();
    loop {
        match serde_path_to_error::deserialize(&json) {
            Ok(value) => return Ok(Decoded { value, left_out: removals.causes }),
            Err(error) => removals.remove(&mut json, &error)?,
        }
    }
}

/// Decodes one event, or logs why it is skipped. `name` says in the log what kind of event it is.
pub(crate) fn event<T: DeserializeOwned>(network: &str, name: &str, json: &Value) -> Option<T> {
    event_in_detail(network, name, json).map(|decoded| decoded.value)
}

/// Like [`event`], for a caller that needs to know whether anything was left out.
pub(crate) fn event_in_detail<T: DeserializeOwned>(
    network: &str,
    name: &str,
    json: &Value,
) -> Option<Decoded<T>> {
    let decoded = payload(json).inspect_err(|error| log_skipped(network, name, error)).ok()?;
    log_left_out(network, name, &decoded.left_out);
    Some(decoded)
}

/// Decodes the events of a batch one by one, and skips those that cannot be read.
pub(crate) fn events<T: DeserializeOwned>(network: &str, name: &str, batch: &[Value]) -> Vec<T> {
    batch.iter().filter_map(|json| event(network, name, json)).collect()
}

/// Decodes an API's reply. The error names the required field that could not be read.
pub(crate) fn reply<T: DeserializeOwned>(network: &str, json: &Value) -> Result<T, FieldError> {
    let decoded = payload(json)?;
    log_left_out(network, "reply", &decoded.left_out);
    Ok(decoded.value)
}

/// Decodes JSON that has no fixed shape, such as an error's body, and logs nothing.
pub(crate) fn best_effort<T: DeserializeOwned + Default>(json: &Value) -> T {
    payload(json).map(|decoded| decoded.value).unwrap_or_default()
}

/// Logs an event as skipped if it lacks a field that only some events of its type require.
pub(crate) fn require<T>(network: &str, name: &str, path: &str, field: Option<T>) -> Option<T> {
    if field.is_none() {
        log_skipped(network, name, &FieldError { path: path.into(), is_missing: true });
    }
    field
}

/// Parses JSON text. Anything else gives `null`, which no payload type accepts.
pub(crate) fn parse(text: &[u8]) -> Value {
    serde_json::from_slice(text).unwrap_or_default()
}

/// Gives an object that a network sends either as it is or as JSON text in a string.
pub(crate) fn embedded(json: &Value) -> Value {
    match json {
        Value::String(text) => parse(text.as_bytes()),
        other => other.clone(),
    }
}

fn log_skipped(network: &str, payload: &str, error: &FieldError) {
    tracing::warn!(network, payload, %error, "a payload cannot be read, and is skipped");
}

fn log_left_out(network: &str, payload: &str, errors: &[FieldError]) {
    for error in errors {
        tracing::warn!(network, payload, %error, "a part of a payload cannot be read");
    }
}

fn without_blanks(json: &Value) -> Value {
    match json {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null() && value.as_str() != Some(""))
            .map(|(name, value)| (name.clone(), without_blanks(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_blanks).collect(),
        other => other.clone(),
    }
}

/// What has been removed from one payload so far.
#[derive(Default)]
struct Removals {
    causes: Vec<FieldError>,
    count: usize,
    latest_path: String,
}

impl Removals {
    /// Removes the value at which decoding stopped, or gives the cause if that is not possible.
    fn remove(
        &mut self,
        json: &mut Value,
        error: &serde_path_to_error::Error<serde_json::Error>,
    ) -> Result<(), FieldError> {
        let found = FieldError::new(error);
        // A required field that was just removed is now missing, which is not a second fault.
        let is_consequence = found.is_missing && found.path == self.latest_path;
        let cause = if is_consequence { self.causes.pop().unwrap_or(found) } else { found };
        let mut segments = Vec::from_iter(error.path());
        let mut path = error.path().to_string();
        self.count += 1;
        if self.count > MAX_ITEM_REMOVALS {
            let first_index = segments.iter().position(|step| matches!(step, Segment::Seq { .. }));
            segments.truncate(first_index.unwrap_or(segments.len()));
            path.truncate(path.find('[').unwrap_or(path.len()));
        }
        if remove_at(json, &segments).is_none() {
            return Err(cause);
        }
        self.latest_path = path;
        self.causes.push(cause);
        Ok(())
    }
}

fn remove_at(json: &mut Value, segments: &[&Segment]) -> Option<Value> {
    let (last, parents) = segments.split_last()?;
    let parent = parents.iter().try_fold(json, |json, segment| match segment {
        Segment::Map { key } => json.get_mut(key),
        Segment::Seq { index } => json.get_mut(index),
        _ => None,
    })?;
    match (parent, last) {
        (Value::Object(fields), Segment::Map { key }) => fields.remove(key),
        (Value::Array(items), Segment::Seq { index }) if *index < items.len() => {
            Some(items.remove(*index))
        }
        _ => None,
    }
}

impl FieldError {
    /// Serde's messages can quote values, so only the name of a missing field is taken from them.
    fn new(error: &serde_path_to_error::Error<serde_json::Error>) -> Self {
        let message = error.inner().to_string();
        let missing =
            message.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
        let is_top = error.path().iter().next().is_none();
        let path = match (is_top, missing) {
            (true, None) => String::new(),
            (true, Some(field)) => field.to_owned(),
            (false, None) => error.path().to_string(),
            (false, Some(field)) => format!("{}.{field}", error.path()),
        };
        Self { path, is_missing: missing.is_some() }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => formatter.write_str("it is not a JSON object"),
            path if self.is_missing => write!(formatter, "`{path}` is missing"),
            path => write!(formatter, "`{path}` is malformed"),
        }
    }
}

impl TryFrom<Value> for Integer {
    type Error = &'static str;

    fn try_from(json: Value) -> Result<Self, Self::Error> {
        let number = json.as_i64().or_else(|| json.as_str()?.trim().parse().ok());
        number.map(Self).ok_or("not an integer")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    struct Post {
        author: Author,
        editor: Option<Author>,
        title: Option<String>,
        #[serde(default)]
        scores: Vec<Integer>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Author {
        id: u32,
    }

    fn failure(json: &Value) -> String {
        payload::<Post>(json).err().unwrap().to_string()
    }

    #[test]
    fn a_failure_names_the_innermost_field_and_not_its_value() {
        assert_eq!(failure(&json!({"author": {"id": "my secret"}})), "`author.id` is malformed");
        assert_eq!(failure(&json!({"author": {}})), "`author.id` is missing");
        assert_eq!(failure(&json!({"title": 5})), "`author` is missing");
        assert_eq!(failure(&json!("missing field `my secret`")), "it is not a JSON object");
    }

    #[test]
    fn malformed_optional_parts_are_left_out_and_reported_once_each() {
        let json = json!({"author": {"id": 1}, "editor": {"id": "x"}, "scores": [1, {}, " 3"]});
        let decoded = payload::<Post>(&json).unwrap();
        assert_eq!(decoded.value.editor, None);
        assert_eq!(decoded.value.scores, [Integer(1), Integer(3)]);
        let left_out: Vec<_> = decoded.left_out.iter().map(ToString::to_string).collect();
        assert_eq!(left_out, ["`editor.id` is malformed", "`scores[1]` is malformed"]);
    }

    #[test]
    fn blank_and_unknown_fields_are_not_faults() {
        let json = json!({"author": {"id": 1, "new": 2}, "title": "", "scores": null});
        let decoded = payload::<Post>(&json).unwrap();
        assert_eq!(decoded.value.title, None);
        assert_eq!(decoded.left_out, []);
    }

    #[test]
    fn a_list_with_many_faults_is_left_out_whole() {
        let json = json!({"author": {"id": 1}, "scores": vec!["x"; 1000], "title": "Kept"});
        let decoded = payload::<Post>(&json).unwrap();
        assert_eq!(decoded.value.title.unwrap(), "Kept");
        assert_eq!(decoded.left_out.len(), MAX_ITEM_REMOVALS + 1);
    }

    #[test]
    fn a_bad_event_does_not_lose_its_neighbours() {
        let batch = [json!({"id": 1}), json!({"id": -1}), json!(7), json!({"id": 2})];
        assert_eq!(
            events::<Author>("Test", "author", &batch),
            [Author { id: 1 }, Author { id: 2 }]
        );
    }
}
