//! Plain text, CSV and source code, which are passed on as they are.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::context::Context;
use super::model::{Block, Section};
use crate::error::Result;
use crate::{Format, MediaError, Note};

/// The text in the encoding that its bytes suggest, and that encoding.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    (text, encoding)
}

/// As `decode`, with a note if the encoding is a guess.
pub(super) fn decode_noting<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    let (text, encoding) = decode(bytes);
    if encoding.output_encoding() != encoding_rs::UTF_8 {
        context.note(Note::change(format!("read as {}", encoding.name())));
    }
    text
}

pub(super) fn read(format: Format, bytes: &[u8], context: &mut Context) -> Result<Vec<Section>> {
    let text = decode_noting(bytes, context);
    if text.contains('\0') {
        return Err(MediaError::damaged(format, "it is not text; save it as UTF-8"));
    }
    Ok(Section::body(vec![Block::Verbatim(text.replace("\r\n", "\n").replace('\r', "\n"))]))
}
