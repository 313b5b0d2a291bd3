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
    message: Option<String>,
    /// Some AWS services capitalize the name.
    #[serde(rename = "Message", deserialize_with = "if_readable")]
    aws_message: Option<String>,
    /// Servers that are built on FastAPI use this name.
    #[serde(deserialize_with = "if_readable")]
    detail: Option<String>,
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
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GoogleDetail {
    retry_delay: Option<String>,
}

impl ErrorBody {
    pub(crate) fn parse(body: &Value) -> Self {
        json::parse(body).unwrap_or_default()
    }

    /// Returns the provider's explanation, which may be empty.
    pub(crate) fn message(&self) -> &str {
        let inner = match &self.error {
            Some(ErrorField::Text(text)) => Some(text),
            Some(ErrorField::Object(error)) => error.message.as_ref(),
            None => None,
        };
        let outer = [&self.message, &self.aws_message, &self.detail, &self.err_msg];
        inner.or(outer.into_iter().flatten().next()).map_or("", String::as_str)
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
