//! A JSON body.

use std::io::{BufRead, BufReader};

use axum::extract::{FromRequest, Request};
use serde::de::DeserializeOwned;
use serde_json::error::Category;
use serde_json::{Deserializer, de};

use super::reader::{Fingerprint, Reader, Received};
use super::shape::{Shape, not_json};
use super::spool::Spool;
use crate::error::{ApiError, Result};
use crate::state::App;

const BOM: &[u8] = "\u{feff}".as_bytes();

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for Received<T> {
    type Rejection = ApiError;

    /// Its declared type does not matter, since curl calls everything a form.
    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let mut fingerprint = Fingerprint::of(&request)?;
        let mut reader = Reader::new(app, request.into_body(), app.limits.max_body_bytes.get())?;
        let mut spool = Spool::new();
        let mut shape = Shape::default();
        while let Some(chunk) = reader.chunk().await? {
            shape.follow(&chunk)?;
            fingerprint.add(&chunk);
            spool.write(&chunk)?;
        }
        let value = match spool {
            Spool::Memory(bytes) if bytes.is_empty() => {
                serde_json::from_str("null").map_err(|_| not_json("it is empty"))?
            }
            Spool::Memory(bytes) => {
                parse(de::SliceRead::new(bytes.strip_prefix(BOM).unwrap_or(&bytes)))?
            }
            Spool::Disk(file) => {
                let alone = app.body_budget.parser.clone().acquire_owned().await;
                let parsing = tokio::task::spawn_blocking(move || {
                    let mut file = BufReader::new(file.reopen()?);
                    let _alone = alone;
                    if file.fill_buf()?.starts_with(BOM) {
                        file.consume(BOM.len());
                    }
                    parse(de::IoRead::new(file))
                });
                parsing.await.map_err(ApiError::internal)??
            }
        };
        Ok(Self { value, retry_key: fingerprint.finish(), permit: reader.permit() })
    }
}

fn parse<'de, T: DeserializeOwned>(source: impl de::Read<'de>) -> Result<T> {
    let mut json = Deserializer::new(source);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        match error.inner().classify() {
            Category::Data if error.path().iter().len() == 0 => {
                ApiError::bad_request("invalid_value", error.inner())
            }
            Category::Data => ApiError::invalid(error.path(), error.inner()),
            Category::Io => ApiError::internal(error),
            Category::Syntax | Category::Eof => not_json(error.inner()),
        }
    })?;
    json.end().map_err(not_json)?;
    Ok(value)
}
