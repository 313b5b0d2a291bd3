//! Decides what kind of failure a provider's error is, and which remedy to offer.

use damda_core::ModelError;
use damda_core::ModelErrorKind::{
    ContextOverflow, FilesRefused, Rejected, SchemaRefused, Unavailable,
};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::error_body::ErrorBody;
use super::failure::Failure;
use super::messages::ErrorMessages;
use super::retry::retry_after;
use crate::kind::ProviderKind;

// Few of these failures have a code of their own, so they are recognized by phrases in the body.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
];
const POLICY: &[&str] = &[
    "content_policy",
    "content policy",
    "moderation_blocked",
    "content_filter",
    "safety system",
    "usage polic",
    "policy_violation",
    "bio_policy",
];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "servicequotaexceeded",
    "credit_balance",
    "credit balance",
    "spend limit",
    "spend cap",
    "usage limit",
    "perday",
];
const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "authentication failed",
    "unrecognizedclient",
    "invalidsignature",
    "expiredtoken",
];
const SCHEMA: &[&str] = &[
    "schema",
    "response_format",
    "output_config",
    "outputconfig",
    "structured output",
    "json mode",
    "grammar",
];
const FILES: &[&str] =
    &["image", "multimodal", "vision", "audio", "video", "pdf", "document", "content[]"];
/// A model that takes no pictures at all is refused in these words.
const TEXT_ONLY: &[&str] = &[
    "content must be a string",
    "unknown variant `image_url`",
    "support image input",
    "support images",
    "support vision",
    "support multimodal",
    "image input is not",
    "image inputs are not",
    "image_url is only supported",
    "not a multimodal model",
];
const RATE_LIMIT: &[&str] = &[
    "rate_limit",
    "rate limit",
    "rate-limit",
    "throttl",
    "too many requests",
    "resource_exhausted",
];
const PERMANENT: &[&str] = &["invalid", "validation", "policy"];

/// Whether a refusal of files says that the model takes no pictures, and not that one was faulty.
pub(crate) fn says_text_only(error: &ModelError) -> bool {
    let message = error.to_string().to_lowercase();
    TEXT_ONLY.iter().any(|phrase| message.contains(phrase))
}

/// What a request held, which narrows down what its rejection can mean.
#[derive(Clone, Copy)]
pub(crate) struct RequestFacts<'a> {
    pub(crate) model: &'a str,
    pub(crate) has_files: bool,
    pub(crate) has_schema: bool,
}

impl<'a> RequestFacts<'a> {
    pub(crate) fn for_model(model: &'a str) -> Self {
        Self { model, has_files: false, has_schema: false }
    }
}

/// Classifies a response whose status is not a success.
pub(super) fn classify_response(
    messages: ErrorMessages<'_>,
    status: StatusCode,
    headers: &HeaderMap,
    body: &Value,
    facts: RequestFacts<'_>,
) -> Failure {
    let happened = match status.canonical_reason() {
        Some(_) => format!("answered {status}"),
        None => format!("answered {}", status.as_u16()),
    };
    let aws_error_type = headers.get("x-amzn-errortype").and_then(|name| name.to_str().ok());
    let parsed = ErrorBody::parse(body);
    let reported = ReportedError {
        status: status.as_u16(),
        happened: &happened,
        detail: &parsed.message(),
        full_text: format!("{} {body}", aws_error_type.unwrap_or_default()).to_lowercase(),
    };
    let retry_after = retry_after(headers, &parsed);
    let mut error = classify(messages, reported, facts);
    if let Some((status, _)) = error.response() {
        error = error.with_response(status, retry_after);
    }
    Failure { error, retry_after }
}

/// Classifies an error inside a stream. It has no HTTP status, so one is inferred.
pub(crate) fn classify_error_event(
    messages: ErrorMessages<'_>,
    event: &Value,
    facts: RequestFacts<'_>,
) -> ModelError {
    let full_text = event.to_string().to_lowercase();
    let inferred = [(RATE_LIMIT, 429), (PERMANENT, 400)]
        .into_iter()
        .find(|(phrases, _)| phrases.iter().any(|phrase| full_text.contains(phrase)))
        .map_or(503, |(_, status)| status);
    let parsed = ErrorBody::parse(event);
    let reported = ReportedError {
        status: parsed.status().unwrap_or(inferred),
        happened: "broke off its answer",
        detail: &parsed.message(),
        full_text,
    };
    classify(messages, reported, facts)
}

struct ReportedError<'a> {
    status: u16,
    happened: &'a str,
    detail: &'a str,
    /// Everything that the provider said, in lowercase.
    full_text: String,
}

fn classify(
    messages: ErrorMessages<'_>,
    reported: ReportedError<'_>,
    facts: RequestFacts<'_>,
) -> ModelError {
    let ReportedError { status, happened, detail, mut full_text } = reported;
    // A model name such as `gpt-audio` must not be mistaken for one of the phrases.
    if facts.model.contains(['-', ':']) {
        full_text = full_text.replace(&facts.model.to_lowercase(), "");
    }
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| full_text.contains(phrase));
    let model_table = format!("[models.\"{}\"]", messages.settings.qualified_name(facts.model));
    let name_inputs = || format!("say what the model takes with `input` in {model_table}");
    // Some servers answer 500 or 501 to input that they cannot take.
    let may_be_invalid = matches!(status, 400 | 415 | 422 | 500 | 501);
    let (kind, remedy) = match status {
        _ if status == 401 || mentions(BAD_KEY) => return messages.unauthorized(),
        402 | 429 | 400 if status == 402 || mentions(NO_CREDIT) => {
            let remedy = "check the account's credit and limits";
            return messages.error(Rejected, happened, detail, remedy);
        }
        408 | 409 | 429 => (Unavailable, "try again later".into()),
        _ if mentions(OVERFLOW) || status == 413 => {
            let remedy = format!("set the model's real window as context_tokens in {model_table}");
            return messages.error(ContextOverflow, "found the prompt too long", detail, &remedy);
        }
        ..500 if mentions(POLICY) => return messages.content_policy(detail),
        // OpenRouter answers 404 when none of a model's hosts takes pictures.
        _ if facts.has_files && mentions(TEXT_ONLY) => (FilesRefused, name_inputs()),
        403 => (Rejected, "check that the credentials for {table} may use this model".into()),
        404 if messages.settings.kind == ProviderKind::Ollama => {
            (Rejected, format!("run `ollama pull {}`", facts.model))
        }
        300..400 | 404 | 405 => {
            (Rejected, format!("check the model's name, and {}", messages.base_url_hint()))
        }
        _ if may_be_invalid && facts.has_schema && mentions(SCHEMA) => {
            (SchemaRefused, "name a model that takes a schema".into())
        }
        _ if may_be_invalid && facts.has_files && mentions(FILES) => (FilesRefused, name_inputs()),
        500 | 502.. => (Unavailable, "try again later".into()),
        _ => (Rejected, "check the model's name and its settings".into()),
    };
    messages.error(kind, happened, detail, &remedy).with_response(status, None)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::http::settings::ProviderSettings;
    use crate::kind::ProviderKind::{
        Anthropic, Bedrock, Deepgram, Gemini, Ollama, OpenAi, OpenAiCompatible,
    };

    const FACTS: RequestFacts<'_> =
        RequestFacts { model: "big-audio-1", has_files: true, has_schema: true };

    fn describe(input: &str, error: &ModelError) -> String {
        format!("{input}\n  {:?}, response {:?}\n  {error}\n", error.kind(), error.response())
    }

    #[test]
    fn error_responses() {
        let nested =
            |kind: &str, message: &str| json!({"error": {"type": kind, "message": message}});
        let retry_info = json!({"error": {
            "code": 429,
            "message": "Slow down.",
            "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s"}],
        }});
        let cases = [
            (Anthropic, 401, nested("authentication_error", "invalid x-api-key")),
            (Anthropic, 400, nested("invalid_request_error", "prompt is too long")),
            (Anthropic, 400, nested("invalid_request_error", "output_config: too complex")),
            (Anthropic, 529, nested("overloaded_error", "Overloaded")),
            (OpenAi, 429, nested("insufficient_quota", "You exceeded your quota.")),
            (OpenAi, 400, json!({"error": {"code": "moderation_blocked", "message": "No."}})),
            (OpenAi, 400, nested("invalid_request_error", "big-audio-1 does not take `n`")),
            (Gemini, 400, json!({"error": {"code": 400, "message": "API key not valid."}})),
            (Gemini, 429, retry_info),
            (Bedrock, 403, json!({"Message": "Access denied"})),
            (Bedrock, 403, json!({"message": "Authentication failed"})),
            (Ollama, 404, json!({"error": "model not found"})),
            (OpenAiCompatible, 500, nested("server_error", "image input is not supported")),
            (OpenAiCompatible, 404, json!({"detail": "Not Found"})),
            (OpenAiCompatible, 422, json!({"detail": [{"msg": "extra"}], "message": "Invalid"})),
            (
                OpenAiCompatible,
                422,
                json!({"message": {"detail": [{"loc": ["body", "seed"], "msg": "Extra"}]}}),
            ),
            (
                OpenAiCompatible,
                400,
                json!({"error": {"message": "Provider returned error", "metadata": {"raw": nested("invalid", "No such tool").to_string()}}}),
            ),
            (OpenAiCompatible, 400, nested("invalid", "messages[0].content must be a string")),
            (OpenAiCompatible, 502, Value::Null),
            (Deepgram, 402, json!({"err_code": "ASR_PAYMENT_REQUIRED", "err_msg": "No credit"})),
        ];
        let lines = cases.map(|(kind, status, body)| {
            let settings = ProviderSettings::new(kind.name(), kind);
            let messages = ErrorMessages { settings: &settings };
            let code = StatusCode::from_u16(status).unwrap();
            let failure = classify_response(messages, code, &HeaderMap::new(), &body, FACTS);
            describe(&format!("{status} {body}"), &failure.error)
        });
        insta::assert_snapshot!(lines.concat());
    }

    #[test]
    fn error_events() {
        let cases = [
            (Anthropic, json!({"error": {"type": "overloaded_error", "message": "Overloaded"}})),
            (OpenAi, json!({"type": "error", "code": "invalid_prompt", "message": "Bad prompt"})),
            (
                OpenAi,
                json!({"error": {"code": "rate_limit_exceeded", "type": "invalid_request_error"}}),
            ),
            (Gemini, json!({"error": {"code": 429, "message": "Slow down"}})),
            (
                Bedrock,
                json!({"error": {"type": "validationException", "message": "Input is too long"}}),
            ),
            (Ollama, json!({"error": "server busy"})),
        ];
        let lines = cases.map(|(kind, event)| {
            let settings = ProviderSettings::new(kind.name(), kind);
            let error = classify_error_event(ErrorMessages { settings: &settings }, &event, FACTS);
            describe(&event.to_string(), &error)
        });
        insta::assert_snapshot!(lines.concat());
    }
}
