//! A multipart body.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use damda_core::units;
use damda_engine::Attachment;
use futures_util::stream;
use multer::Multipart;

use super::reader::{Fingerprint, MAX_FILES, MAX_TEXT_BYTES, Reader, Received, too_large};
use super::spool::Spool;
use crate::error::{ApiError, Result};
use crate::state::Server;

const FILE_FIELDS: [&str; 4] = ["file", "files", "file[]", "files[]"];
const MAX_FIELDS: usize = 64;
/// The parser keeps all that it has read until it finds a part in it.
const MAX_UNPARSED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Form {
    pub(crate) fields: BTreeMap<String, String>,
    pub(crate) files: Vec<Attachment>,
}

fn boundary(headers: &HeaderMap) -> multer::Result<String> {
    multer::parse_boundary(
        headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default(),
    )
}

pub(crate) fn is_form(headers: &HeaderMap) -> bool {
    matches!(boundary(headers), Ok(_) | Err(multer::Error::NoBoundary))
}

fn malformed(problem: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request("invalid_body", format!("the body is not a multipart form: {problem}"))
}

impl Form {
    pub(crate) async fn receive(server: &Server, request: Request) -> Result<Received<Self>> {
        Self::receive_up_to(server, request, server.limits.max_body_bytes.get()).await
    }

    pub(crate) async fn receive_up_to(
        server: &Server,
        request: Request,
        max_bytes: u64,
    ) -> Result<Received<Self>> {
        let boundary = boundary(request.headers()).map_err(malformed)?;
        let mut fingerprint = Fingerprint::of(&request)?;
        let mut reader = Reader::new(server, request.into_body(), max_bytes)?;
        let unparsed = AtomicUsize::new(0);
        let mut refusal = None;
        let chunks = stream::try_unfold((&mut reader, &mut refusal), async |(reader, refusal)| {
            // The parser would otherwise take in all that a fast client sends before it gives any.
            tokio::task::yield_now().await;
            *refusal = Some(match reader.chunk().await {
                Ok(Some(chunk))
                    if unparsed.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_UNPARSED_BYTES =>
                {
                    malformed("no part begins in it")
                }
                Ok(chunk) => return Ok(chunk.map(|chunk| (chunk, (reader, refusal)))),
                Err(error) => error,
            });
            Err("refused")
        });
        let form = Self::read(Multipart::new(chunks, boundary), &unparsed, &mut fingerprint).await;
        let value = refusal.map_or(form, Err)?;
        Ok(Received { value, retry_key: fingerprint.finish(), permit: reader.permit() })
    }

    /// The fingerprint leaves out the boundary, which a retry chooses anew.
    async fn read(
        mut parts: Multipart<'_>,
        unparsed: &AtomicUsize,
        fingerprint: &mut Fingerprint,
    ) -> Result<Self> {
        let mut form = Self::default();
        let mut text_bytes = 0;
        while let Some(mut part) = parts.next_field().await.map_err(malformed)? {
            let name = part.name().unwrap_or_default().to_owned();
            let file_name = part.file_name().unwrap_or_default().to_owned();
            let is_file = FILE_FIELDS.contains(&&*name);
            let mut spool = Spool::new();
            let mut text = Vec::new();
            fingerprint.add(format!("{name:?}{file_name:?}").as_bytes());
            while let Some(chunk) = part.chunk().await.map_err(malformed)? {
                unparsed.store(0, Ordering::Relaxed);
                fingerprint.add(&chunk);
                if is_file {
                    spool.write(&chunk)?;
                    continue;
                }
                text_bytes += chunk.len();
                if text_bytes > MAX_TEXT_BYTES {
                    let limit = units::bytes(MAX_TEXT_BYTES as u64);
                    return Err(too_large(format!(
                        "the form has over {limit} outside its `file` fields"
                    )));
                }
                text.extend(chunk);
            }
            if is_file {
                let input = spool.into_input(part.content_type().map(AsRef::as_ref))?;
                form.files.push(super::encoded::attachment(&file_name, "file", input));
            } else {
                let text = String::from_utf8(text).map_err(|_| {
                    ApiError::invalid(&name, "it is not UTF-8; a file goes in a field named `file`")
                })?;
                let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
                if form.fields.insert(name.clone(), text).is_some() && !name.ends_with("[]") {
                    return Err(ApiError::invalid(name, "it is given twice"));
                }
            }
            if form.files.len() > MAX_FILES || form.fields.len() > MAX_FIELDS {
                return Err(too_large(format!(
                    "a form may have {MAX_FILES} files and {MAX_FIELDS} other fields"
                )));
            }
        }
        Ok(form)
    }

    /// Takes a field out. Browsers send a blank one for what was not filled in.
    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.fields.remove(name).filter(|text| !text.trim().is_empty())
    }

    /// The one file of a form whose fields have all been taken.
    pub(crate) fn only_file(mut self) -> Result<Attachment> {
        if let Some(name) = self.fields.keys().next() {
            return Err(ApiError::invalid(name, "the form has no such field"));
        }
        let file = self.files.pop().filter(|_| self.files.is_empty());
        file.ok_or_else(|| ApiError::invalid("file", "give one file"))
    }

    pub(crate) fn take_flag(&mut self, name: &str) -> Result<Option<bool>> {
        let flag = self.take(name).map(|text| text.trim().to_lowercase().parse());
        flag.transpose().map_err(|_| ApiError::invalid(name, "it must be true or false"))
    }
}
