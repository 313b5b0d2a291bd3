//! Documents: their text, within a budget.

mod archive;
mod docx;
pub(crate) mod pdf;
mod pdf_text;
mod xlsx;

use bytes::Bytes;
use damda_core::tokens;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::facts::Facts;
use crate::{Format, MediaError, Source};

/// Text that stops growing at a number of tokens, so that reading can stop too.
#[derive(Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub(crate) text: String,
    /// There was more.
    pub(crate) cut: bool,
    tokens_left: u32,
}

impl Excerpt {
    pub(crate) fn new(max_tokens: u32) -> Self {
        Self { text: String::new(), cut: false, tokens_left: max_tokens }
    }

    pub(crate) fn push(&mut self, text: &str) {
        if !self.cut {
            let kept = tokens::prefix(text, self.tokens_left);
            self.tokens_left -= tokens::estimate(kept);
            self.text.push_str(kept);
            self.cut = !text[kept.len()..].trim().is_empty();
        }
    }
}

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
