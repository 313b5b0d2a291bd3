//! Documents: their text, within a budget.

mod archive;
mod docx;
mod excerpt;
pub(crate) mod pdf;
mod pdf_text;
mod xlsx;

use bytes::Bytes;

pub(crate) use excerpt::Excerpt;

use crate::error::Result;
use crate::facts::Facts;
use crate::{Format, MediaError, Source};

pub(crate) fn probe(format: Format, source: &Source) -> Result<Facts> {
    match format {
        Format::Pdf => return pdf::probe(source.bytes()?),
        Format::Docx | Format::Xlsx => archive::check(format, &source.bytes()?)?,
        // Office wraps a locked DOCX or XLSX in its old container.
        Format::OldOffice => {
            let stream: Vec<u8> =
                "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
            if source.bytes()?.windows(stream.len()).any(|name| name == stream) {
                return Err(MediaError::Locked);
            }
        }
        _ => {}
    }
    Ok(Facts::Document)
}

pub(crate) fn read(format: Format, bytes: &Bytes, max_tokens: u32) -> Result<Excerpt> {
    let mut excerpt = Excerpt::new(max_tokens);
    match format {
        Format::Docx => docx::read(bytes, &mut excerpt)?,
        Format::Xlsx => xlsx::read(bytes, &mut excerpt)?,
        _ => {
            let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
            if malformed || text.contains('\0') {
                return Err(MediaError::damaged(
                    format,
                    "it is not UTF-8; save it with that encoding",
                ));
            }
            excerpt.push(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }
    excerpt.text = excerpt.text.trim_start_matches('\n').trim_end().to_owned();
    Ok(excerpt)
}
