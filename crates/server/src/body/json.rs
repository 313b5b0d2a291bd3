//! A JSON body.

use std::io::{BufRead, BufReader};

use axum::extract::{FromRequest, Request};
use serde::de::DeserializeOwned;
use serde_json::error::Category;
use serde_json::{Deserializer, de};

use super::spool::Spool;
use super::{Fingerprint, Reader, Received, too_large};
use crate::App;
use crate::error::{ApiError, Result};

const MAX_DEPTH: u32 = 64;
/// A parsed value takes some tens of bytes, however few it took in the body.
const MAX_VALUES: u32 = 250_000;
const BOM: &[u8] = "\u{feff}".as_bytes();

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for Received<T> {
    type Rejection = ApiError;

    /// Its declared type does not matter, since curl calls everything a form.
    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let mut fingerprint = Fingerprint::of(&request)?;
        let mut reader = Reader::new(app, request.into_body())?;
        let (mut spool, mut shape) = (Spool::new(), Shape::default());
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
                let alone = app.intake.parser.clone().acquire_owned().await;
                let parsing = tokio::task::spawn_blocking(move || {
                    let (mut file, _alone) = (BufReader::new(file.reopen()?), alone);
                    if file.fill_buf()?.starts_with(BOM) {
                        file.consume(BOM.len());
                    }
                    parse(de::IoRead::new(file))
                });
                parsing.await.map_err(ApiError::internal)??
            }
        };
        Ok(Self { value, retry_key: fingerprint.finish(), held: reader.held() })
    }
}

fn not_json(problem: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request("invalid_json", format!("the body is not valid JSON: {problem}"))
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

/// Measures a body as it arrives, so that one which would be costly to parse never is.
#[derive(Default)]
struct Shape {
    depth: u32,
    values: u32,
    in_string: bool,
    is_escaped: bool,
}

impl Shape {
    fn follow(&mut self, chunk: &[u8]) -> Result<()> {
        for &byte in chunk {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = byte == b'\\',
                // Serde would take a list for a struct's fields in order.
                b'[' if self.depth == 0 => {
                    return Err(not_json("an object is expected, not a list"));
                }
                b'{' | b'[' if self.depth == MAX_DEPTH => {
                    return Err(not_json(format!("it is nested more than {MAX_DEPTH} deep")));
                }
                b'{' | b'[' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                b',' => self.values += 1,
                _ => {}
            }
        }
        if self.values > MAX_VALUES {
            return Err(too_large(format!("the body has more than {MAX_VALUES} JSON values")));
        }
        Ok(())
    }
}
