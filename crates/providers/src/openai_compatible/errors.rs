//! A refused request, as one sentence with its remedy.

use damda_core::ModelErrorKind::{ContextOverflow, Rejected, Unavailable};
use reqwest::Response;
use serde_json::Value;

use super::response::read_up_to;
use crate::Endpoint;
use crate::retry::{Failure, requested_wait};

const OVERFLOW: [&str; 5] = [
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context size",
    "prompt is too long",
];

/// Servers put their words in one of these places.
pub(super) fn message(body: &Value) -> Option<&str> {
    [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]]
        .into_iter()
        .find_map(Value::as_str)
}

pub(super) async fn from_response(endpoint: &Endpoint, model: &str, response: Response) -> Failure {
    let (status, wait) = (response.status(), requested_wait(response.headers()));
    let body: Value =
        serde_json::from_slice(&read_up_to(response, 64 << 10).await).unwrap_or_default();
    let (detail, whole) = (message(&body).unwrap_or_default(), body.to_string().to_lowercase());
    let answered = format!("answered {status}");
    let describe_model = format!("say what the model takes with `input` in [models.\"{model}\"]");
    let error = match status.as_u16() {
        401 => endpoint.unauthorized(),
        403 => endpoint.error(
            Rejected,
            &answered,
            detail,
            "check that the API key in {table} may use this model",
        ),
        300..400 | 404 | 405 => endpoint.error(
            Rejected,
            &answered,
            detail,
            "check the model's name, and base_url in {table}, which usually ends in /v1",
        ),
        _ if OVERFLOW.iter().any(|sign| whole.contains(sign)) => {
            let remedy =
                format!("set the model's real window as context_tokens in [models.\"{model}\"]");
            endpoint.error(ContextOverflow, "found the prompt too long", detail, &remedy)
        }
        402 | 429 if status == 402 || whole.contains("insufficient_quota") => {
            endpoint.error(Rejected, &answered, detail, "check the account's credit")
        }
        400 | 415 | 422 | 500 if whole.contains("image") || whole.contains("multimodal") => {
            endpoint.error(Rejected, &answered, detail, &describe_model)
        }
        408 | 409 | 429 | 500.. => {
            endpoint.error(Unavailable, &answered, detail, "try again later")
        }
        _ => endpoint.error(Rejected, &answered, detail, "check the model's name and its settings"),
    };
    Failure { error, wait }
}
