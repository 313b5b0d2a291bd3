//! Decides what a file is: by its bytes, then its extension, then its declared type.

mod signature;
mod tracks;

use std::io::Read;

use crate::error::Result;
use crate::{Format, Input, MediaError};

/// Enough for an SVG's root element to follow a long licence comment.
const HEAD: u64 = 64 << 10;

pub(crate) fn detect(input: &Input) -> Result<Format> {
    let mut file = input.source.open()?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD).read_to_end(&mut head)?;
    if head.is_empty() {
        return Err(MediaError::Empty);
    }
    let named = Format::from_name(&input.name);
    if let Some(format) = signature::by_bytes(&head, &mut *file) {
        // A cut-off office file has lost the index that tells it from other ZIP files.
        return Ok(named
            .filter(|named| format == Format::Zip && matches!(named, Format::Docx | Format::Xlsx))
            .unwrap_or(format));
    }
    let text = as_text(&head);
    if text.as_deref().is_some_and(signature::is_svg) {
        return Ok(Format::Svg);
    }
    match (named.or_else(|| Format::from_mime(input.content_type.as_deref()?)), text) {
        (Some(claimed), Some(_)) if !claimed.is_text() && claimed != Format::Svg => Err(
            MediaError::damaged(claimed, "it holds plain text; to send it as text, name it .txt"),
        ),
        (Some(claimed), _) => Ok(claimed),
        (None, Some(_)) => Ok(Format::Text),
        (None, None) => Ok(Format::Unknown),
    }
}

/// The beginning of a file as text, if it is text. Its last character may have been cut.
fn as_text(head: &[u8]) -> Option<String> {
    let text = encoding_rs::UTF_8.decode(head).0;
    let whole = if head.len() as u64 == HEAD { text.trim_end_matches('\u{fffd}') } else { &text };
    (!whole.contains(['\0', '\u{fffd}'])).then(|| whole.to_owned())
}
