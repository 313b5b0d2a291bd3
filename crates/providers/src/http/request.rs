//! A request as plain data, which can be sent more than once.

use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub(crate) struct Request {
    /// The path below the base URL. It is already percent-encoded, and may have a query.
    pub(crate) path: String,
    /// Any headers besides the credentials and the content type.
    pub(crate) headers: Vec<(&'static str, &'static str)>,
    pub(crate) body: Body,
}

/// A request with an empty body is a GET, and any other is a POST.
pub(crate) enum Body {
    Empty,
    Json(Bytes),
    Wav(Bytes),
    /// A multipart form of text fields, with a recording in the field `file`.
    WavForm {
        fields: Vec<(&'static str, String)>,
        wav: Bytes,
    },
}

impl Request {
    pub(crate) fn get(path: &str) -> Self {
        Self::new(path, Body::Empty)
    }

    pub(crate) fn post_json(path: &str, body: &Value) -> Self {
        let body = serde_json::to_vec(body).expect("a JSON value always encodes");
        Self::new(path, Body::Json(body.into()))
    }

    pub(crate) fn new(path: &str, body: Body) -> Self {
        Self { path: path.to_owned(), headers: Vec::new(), body }
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }
}

/// Encodes a name as one segment of a path, or as one value of a query.
pub(crate) fn percent_encode(name: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(name, RESERVED).to_string()
}
