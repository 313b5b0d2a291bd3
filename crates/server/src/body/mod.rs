//! Reads a request's body within limits on its size, its pace and all bodies together.

mod encoded;
mod form;
mod json;
mod reader;
mod shape;
mod spool;

pub(crate) use encoded::{Base64, FileUrl, base64, data_url};
pub(crate) use form::{Form, is_form};
pub(crate) use reader::{MAX_FILES, Received, SLOWEST_BYTES_PER_SEC, stalled};
