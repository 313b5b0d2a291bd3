//! Transcribes a recording through `/audio/transcriptions`.

use bytes::Bytes;
use serde::Deserialize;

use crate::http::{Body, Request};
use crate::json;
use crate::protocols::shared::TranscriptionApi;

pub(crate) const API: TranscriptionApi =
    TranscriptionApi { encode, decode: |body| Ok(json::parse_body::<Response>(body)?.text) };

#[derive(Deserialize)]
struct Response {
    text: String,
}

fn encode(model: &str, wav: Bytes, language: Option<&str>) -> Request {
    let mut fields = vec![("model", model.to_owned()), ("response_format", "json".to_owned())];
    if let Some(language) = language {
        // `gpt-transcribe` takes a list of languages, and refuses the older field.
        let field = if model.starts_with("gpt-transcribe") { "languages[]" } else { "language" };
        fields.push((field, language.to_owned()));
    }
    Request::new("audio/transcriptions", Body::WavForm { fields, wav })
}
