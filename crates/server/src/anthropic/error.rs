//! Errors, in Anthropic's shape.

use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::ErrorBody;
use crate::json::Json;

#[derive(Serialize, ToSchema)]
pub(crate) struct AnthropicError {
    r#type: &'static str,
    #[schema(inline)]
    error: Detail,
}

#[derive(Serialize, ToSchema)]
struct Detail {
    r#type: &'static str,
    /// The cause, and what to do about it.
    message: String,
    #[schema(inline)]
    details: Details,
}

#[derive(Serialize, ToSchema)]
struct Details {
    /// The `code` that the other routes give.
    error_code: &'static str,
}

impl AnthropicError {
    pub(super) fn new(status: StatusCode, body: ErrorBody) -> Self {
        let r#type = match status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            503 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let details = Details { error_code: body.error.code };
        Self { r#type: "error", error: Detail { r#type, message: body.error.message, details } }
    }
}

pub(crate) async fn reshape_error(mut response: Response) -> Response {
    if let Some(body) = response.extensions_mut().remove::<ErrorBody>() {
        let reshaped = Json(AnthropicError::new(response.status(), body));
        *response.body_mut() = reshaped.into_response().into_body();
        response.headers_mut().remove(CONTENT_LENGTH);
    }
    response
}
