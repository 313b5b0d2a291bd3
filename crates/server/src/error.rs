//! Errors, in OpenAI's shape.

use std::time::Duration;

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use damda_core::{ModelError, ModelErrorKind};
use damda_engine::{Exceeded, Extraction, TurnError};
use damda_memory::MemoryError;
use damda_store::StoreError;
use serde::Serialize;
use utoipa::ToSchema;

use crate::json::Json;

pub(crate) type Result<T, E = ApiError> = std::result::Result<T, E>;

/// A message may quote a value of any length.
const MAX_MESSAGE_CHARS: usize = 1000;

#[derive(Debug)]
pub(crate) struct ApiError(Box<Failure>);

#[derive(Debug)]
struct Failure {
    status: StatusCode,
    detail: ErrorDetail,
    retry_after: Option<Duration>,
    cause: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    pub(crate) error: ErrorDetail,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct ErrorDetail {
    /// The cause, and what to do about it.
    pub(crate) message: String,
    r#type: &'static str,
    /// The field at fault.
    param: Option<String>,
    pub(crate) code: &'static str,
    /// What was found, when values that a schema requires are not in the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<Extraction>,
}

/// What the log says of an error. Its message stays out, since that may quote the request.
#[derive(Clone)]
pub(crate) struct Logged {
    pub(crate) code: &'static str,
    pub(crate) cause: Option<String>,
}

fn shortened(text: impl ToString) -> String {
    text.to_string().chars().take(MAX_MESSAGE_CHARS).collect()
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        let r#type = match status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let detail =
            ErrorDetail { message: shortened(message), r#type, param: None, code, found: None };
        Self(Box::new(Failure { status, detail, retry_after: None, cause: None }))
    }

    pub(crate) fn bad_request(code: &'static str, message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub(crate) fn invalid(param: impl ToString, problem: impl ToString) -> Self {
        let param = shortened(param);
        let mut error =
            Self::bad_request("invalid_value", format!("{param}: {}", problem.to_string()));
        error.0.detail.param = Some(param);
        error
    }

    pub(crate) fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format!("there is no such {what}"))
    }

    pub(crate) fn no_model(problem: String) -> Self {
        Self::new(StatusCode::NOT_FOUND, "model_not_found", problem)
    }

    pub(crate) fn too_many(code: &'static str, message: impl ToString, wait: Duration) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, code, message).retry_after(wait)
    }

    pub(crate) fn over_limit(code: &'static str, exceeded: &Exceeded) -> Self {
        let Exceeded { whose, limit, wait } = exceeded;
        Self::too_many(code, format!("this {whose} has reached its {limit}"), *wait)
    }

    /// The cause goes to the log alone, since it may name the server's files.
    pub(crate) fn internal(cause: impl ToString) -> Self {
        let message = "the server failed; its log has the cause under this request's id";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", message).caused_by(cause)
    }

    /// As [`internal`](Self::internal), for what may pass by itself.
    pub(crate) fn unavailable(cause: impl ToString) -> Self {
        let message = "the server's storage does not answer; try again";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "storage_unavailable", message)
            .retry_after(SOON)
            .caused_by(cause)
    }

    pub(crate) fn retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    fn caused_by(mut self, cause: impl ToString) -> Self {
        self.0.cause = Some(cause.to_string());
        self
    }

    /// Adds what happened on the way, such as a refused attachment.
    pub(crate) fn after(mut self, notices: &[String]) -> Self {
        if !notices.is_empty() {
            self.0.detail.message += &format!(" ({})", shortened(notices.join("; ")));
        }
        self
    }

    pub(crate) fn is_the_callers(&self) -> bool {
        self.0.status.is_client_error() && !self.0.detail.code.starts_with("provider")
    }

    pub(crate) fn body(&self) -> ErrorBody {
        ErrorBody { error: self.0.detail.clone() }
    }

    pub(crate) fn status(&self) -> StatusCode {
        self.0.status
    }

    pub(crate) fn logged(&self) -> Logged {
        Logged { code: self.0.detail.code, cause: self.0.cause.clone() }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.0.status, Json(self.body())).into_response();
        let headers = response.headers_mut();
        match self.0.retry_after {
            Some(wait) => {
                headers.insert(RETRY_AFTER, (wait.as_secs_f64().ceil().max(1.0) as u64).into())
            }
            // OpenAI's SDKs would repeat a 408, a 409 or a 5xx.
            None => headers.insert("x-should-retry", HeaderValue::from_static("false")),
        };
        if self.0.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self.logged());
        // For a route whose protocol has another shape of error.
        response.extensions_mut().insert(self.body());
        response
    }
}

const SOON: Duration = Duration::from_secs(2);

impl From<TurnError> for ApiError {
    fn from(error: TurnError) -> Self {
        let mut wait = SOON;
        let (status, code) = match &error {
            TurnError::Empty | TurnError::EndsWithReply => (400, "nothing_to_answer"),
            TurnError::TooLong { .. } | TurnError::Overflow { .. } => {
                (400, "context_length_exceeded")
            }
            TurnError::OverLimit(exceeded) => {
                return Self::over_limit("daily_limit_exceeded", exceeded);
            }
            TurnError::OverQuota { .. } => (413, "storage_quota_exceeded"),
            TurnError::Store(StoreError::Full) | TurnError::Memory(MemoryError::Full) => {
                let message =
                    "the server's disk is full; try again when its operator has made room";
                return Self::new(StatusCode::INSUFFICIENT_STORAGE, "storage_full", message)
                    .caused_by(error);
            }
            TurnError::NoPrice(_) => (403, "model_has_no_price"),
            TurnError::UnknownHistory => (409, "history_mismatch"),
            TurnError::RetryKeyReused => (409, "idempotency_key_reused"),
            TurnError::NoValue { .. } | TurnError::NotFound(_) => (422, "schema_not_satisfied"),
            TurnError::NoAnswer(_) | TurnError::BadFile { .. } => (502, "provider_error"),
            TurnError::Busy | TurnError::Store(StoreError::RetryKeyTaken) => {
                return Self::new(StatusCode::CONFLICT, "conversation_busy", error)
                    .retry_after(SOON);
            }
            TurnError::Store(StoreError::LeaseLost) => (409, "turn_given_up"),
            TurnError::Store(StoreError::NameTaken) => (409, "name_taken"),
            // A caller that cancelled a turn itself is not there to read this.
            TurnError::Cancelled => {
                let message = "the server is stopping; ask again";
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, "cancelled", message)
                    .retry_after(SOON);
            }
            TurnError::Model(model) | TurnError::Memory(MemoryError::Model(model)) => {
                let (status, asked) = model.response().unwrap_or_default();
                wait = asked.filter(|&asked| asked < Duration::MAX).unwrap_or(SOON);
                match (model.kind(), status) {
                    (ModelErrorKind::ContextOverflow, _) => (400, "context_length_exceeded"),
                    (ModelErrorKind::ContentPolicy, _) => (400, "content_policy_violation"),
                    (_, 400 | 415 | 422) => (400, "provider_refused"),
                    (_, 404) => (404, "model_not_found"),
                    (_, 429) => (429, "provider_rate_limited"),
                    (ModelErrorKind::Unavailable, _) => (503, "provider_unavailable"),
                    _ => (502, "provider_error"),
                }
            }
            TurnError::Store(StoreError::Unavailable(_))
            | TurnError::Memory(MemoryError::Unavailable(_)) => {
                return Self::unavailable(error);
            }
            TurnError::Store(_) | TurnError::Memory(_) => return Self::internal(error),
        };
        let mut failure = Self::new(StatusCode::from_u16(status).unwrap_or_default(), code, &error);
        failure.0.retry_after = matches!(status, 429 | 503).then_some(wait);
        if let TurnError::NotFound(incomplete) = &error {
            failure.0.detail.found = Some(incomplete.extraction.clone());
        }
        failure.caused_by(error.for_log())
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        TurnError::from(error).into()
    }
}

impl From<ModelError> for ApiError {
    fn from(error: ModelError) -> Self {
        TurnError::from(error).into()
    }
}

impl From<std::io::Error> for ApiError {
    fn from(error: std::io::Error) -> Self {
        if StoreError::is_lack_of_room(&error) {
            StoreError::Full.into()
        } else {
            Self::internal(error)
        }
    }
}
