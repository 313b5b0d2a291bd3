//! The parts of a request and a response that every route reads or writes, with errors in OpenAI's
//! shape.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use damda_core::units;
use damda_engine::{Schema, Task};
use serde::de::DeserializeOwned;

use crate::error::{ApiError, Result};

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri)
            .map_err(|error| ApiError::bad_request("invalid_value", error.body_text()))?;
        Ok(Self(query.0))
    }
}

pub(crate) struct Path<T>(pub(crate) T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|_| ApiError::not_found("thing"))
    }
}

pub(crate) fn name(param: &str, text: &str) -> Result<String> {
    damda_core::name(text).map_err(|problem| ApiError::invalid(param, problem))
}

/// A header that holds a name.
pub(crate) fn name_in(headers: &HeaderMap, header: &str) -> Result<Option<String>> {
    let read = |value: &HeaderValue| match str::from_utf8(value.as_bytes()) {
        Ok(text) => name(header, text),
        Err(_) => Err(ApiError::invalid(header, "it is not UTF-8")),
    };
    headers.get(header).map(read).transpose()
}

/// A count from 1 to `most`.
pub(crate) fn count(param: &str, given: Option<u32>, usual: u32, most: u32) -> Result<u32> {
    let count = Some(given.unwrap_or(usual)).filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| ApiError::invalid(param, format!("it must be from 1 to {most}")))
}

/// The task of answering with a value of this JSON Schema.
pub(crate) async fn schema(param: &str, schema: serde_json::Value) -> Result<Task> {
    let compiling = tokio::task::spawn_blocking(move || {
        if schema.to_string().len() as u64 > Schema::MAX_BYTES {
            return Err(format!("it is over the limit of {}", units::bytes(Schema::MAX_BYTES)));
        }
        Schema::new(schema)
    });
    let schema = compiling.await.map_err(ApiError::internal)?;
    Ok(Task::Extract(Arc::new(schema.map_err(|problem| ApiError::invalid(param, problem))?)))
}
