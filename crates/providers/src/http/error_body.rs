//! Reads the JSON body of an error, in any of the shapes that providers use.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::json::{self, if_readable};

/// Every field is a hint. The failure is reported even if none of them can be read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ErrorBody {
    #[serde(deserialize_with = "if_readable")]
    error: Option<ErrorField>,
    #[serde(deserialize_with = "if_readable")]
    message: Option<Explanation>,
    /// Some AWS services capitalize the name.
    #[serde(rename = "Message", deserialize_with = "if_readable")]
    aws_message: Option<String>,
    /// Servers that are built on FastAPI use this name.
    #[serde(deserialize_with = "if_readable")]
    detail: Option<Explanation>,
    /// Deepgram uses this name.
    #[serde(deserialize_with = "if_readable")]
    err_msg: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ErrorField {
    Text(String),
    Object(ErrorObject),
}

/// A sentence, or the list of faults that Pydantic found, which Mistral wraps in an object.
#[derive(Deserialize)]
#[serde(untagged)]
enum Explanation {
    Text(String),
    Faults(Vec<Fault>),
    Wrapped { detail: Vec<Fault> },
}

#[derive(Deserialize)]
struct Fault {
    #[serde(default)]
    loc: Vec<Value>,
    msg: String,
}

impl Explanation {
    fn text(&self) -> String {
        let faults = match self {
            Self::Text(text) => return text.clone(),
            Self::Faults(faults) | Self::Wrapped { detail: faults } => faults,
        };
        let each = faults.iter().map(|Fault { loc, msg }| {
            let place: Vec<_> = loc.iter().map(|step| step.to_string().replace('"', "")).collect();
            if place.is_empty() { msg.clone() } else { format!("{}: {msg}", place.join(".")) }
        });
        each.collect::<Vec<_>>().join("; ")
    }
}

/// OpenRouter's own message says only that the model's host failed.
#[derive(Deserialize)]
struct Upstream {
    raw: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorObject {
    #[serde(deserialize_with = "if_readable")]
    message: Option<String>,
    /// Gemini and llama.cpp give an HTTP status here, while OpenAI gives a name.
    #[serde(deserialize_with = "if_readable")]
    code: Option<u16>,
    #[serde(deserialize_with = "if_readable")]
    details: Option<Vec<GoogleDetail>>,
    #[serde(deserialize_with = "if_readable")]
    metadata: Option<Upstream>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GoogleDetail {
    retry_delay: Option<String>,
}

impl ErrorBody {
    pub(crate) fn parse(body: &Value) -> Self {
        // Google wraps the error of a streaming route in a list.
        json::parse(body.get(0).unwrap_or(body)).unwrap_or_default()
    }

    /// Returns the provider's explanation, which may be empty.
    pub(crate) fn message(&self) -> String {
        let inner = match &self.error {
            Some(ErrorField::Text(text)) => Some(text.clone()),
            Some(ErrorField::Object(error)) => error.message.clone(),
            None => None,
        };
        let explained = self.message.as_ref().or(self.detail.as_ref()).map(Explanation::text);
        let message = inner.or(explained).or(self.aws_message.clone()).or(self.err_msg.clone());
        let upstream =
            self.object().and_then(|error| error.metadata.as_ref()).map(|Upstream { raw }| {
                let Value::String(text) = raw else { return Self::parse(raw).message() };
                serde_json::from_str(text)
                    .map_or_else(|_| text.clone(), |raw| Self::parse(&raw).message())
            });
        let parts = message.into_iter().chain(upstream).filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(": ")
    }

    pub(super) fn status(&self) -> Option<u16> {
        self.object()?.code.filter(|code| (400..600).contains(code))
    }

    pub(super) fn retry_delay_secs(&self) -> Option<f64> {
        let mut details = self.object()?.details.iter().flatten();
        details.find_map(|detail| detail.retry_delay.as_ref()?.strip_suffix('s')?.parse().ok())
    }

    fn object(&self) -> Option<&ErrorObject> {
        match &self.error {
            Some(ErrorField::Object(error)) => Some(error),
            _ => None,
        }
    }
}

/// Whether a stream event has an `error` field, which is how most protocols fail midway.
pub(crate) fn has_error(event: &Value) -> bool {
    #[derive(Deserialize)]
    struct Envelope {
        error: Option<IgnoredAny>,
    }
    json::parse::<Envelope>(event).is_ok_and(|envelope| envelope.error.is_some())
}
