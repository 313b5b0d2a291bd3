//! Reads a request's body within limits on its size, its pace and all bodies together.

mod encoded;
mod form;
mod json;
mod reader;
mod shape;
mod spool;
mod text_or_list;

pub(crate) use encoded::{Base64, Base64OrText, FileUrl, attachment, base64, data_url};
pub(crate) use form::{Form, is_form};
pub(crate) use reader::{MAX_FILES, Received, SLOWEST_BYTES_PER_SEC, stalled};
pub(crate) use text_or_list::TextOrList;
