//! Opens a page of a TIFF file and reads its tags.

use std::io::Cursor;

use tiff::TiffResult;
use tiff::decoder::Limits;
use tiff::tags::Tag;

use crate::{Format, MediaError};

pub(super) type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

pub(super) fn damaged(cause: impl std::fmt::Display) -> MediaError {
    MediaError::damaged(Format::Tiff, cause)
}

pub(super) fn open(bytes: &[u8], page: u32) -> TiffResult<Decoder<'_>> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 1 << 30;
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    decoder.seek_to_image(page as usize)?;
    Ok(decoder)
}

/// A tag's value, or `default` if it is absent or odd.
pub(super) fn number(decoder: &mut Decoder<'_>, tag: Tag, default: u16) -> u16 {
    decoder.find_tag_unsigned(tag).ok().flatten().unwrap_or(default)
}
