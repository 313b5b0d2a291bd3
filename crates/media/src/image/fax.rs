//! TIFF pages in the fax codings, which the TIFF decoder reads only in part.

use hayro_ccitt::{DecodeSettings, DecoderContext, EncodingMode};
use tiff::tags::Tag;

use super::tiff_decoder::{Decoder, damaged, number};
use crate::Resolution;
use crate::error::Result;

const T4_OPTIONS: Tag = Tag::Unknown(292);

struct Page {
    rgba: Vec<[u8; 4]>,
    width: usize,
    paper_and_ink: [[u8; 4]; 2],
}

impl hayro_ccitt::Decoder for Page {
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.rgba.len();
        for (run, end) in
            changes.iter().map(|&change| change as usize).chain([self.width]).enumerate()
        {
            self.rgba.resize(start + end, self.paper_and_ink[run % 2]);
        }
    }
}

/// `None` if the page is not in a fax coding.
pub(super) fn decode(
    decoder: &mut Decoder<'_>,
    bytes: &[u8],
    size: Resolution,
) -> Result<Option<Vec<u8>>> {
    let compression = number(decoder, Tag::Compression, 1);
    let encoding = match compression {
        3 if number(decoder, T4_OPTIONS, 0) & 1 == 1 => EncodingMode::Group3_2D,
        2 | 3 => EncodingMode::Group3_1D,
        4 => EncodingMode::Group4,
        _ => return Ok(None),
    };
    let (Ok(offsets), Ok(lengths)) =
        (decoder.get_tag_u64_vec(Tag::StripOffsets), decoder.get_tag_u64_vec(Tag::StripByteCounts))
    else {
        return Ok(None);
    };
    let low_bit_first = number(decoder, Tag::FillOrder, 1) == 2;
    let strip_rows = decoder.chunk_dimensions().1;
    let mut page = Page {
        rgba: Vec::new(),
        width: size.width as usize,
        paper_and_ink: [[255; 4], [0, 0, 0, 255]],
    };
    if number(decoder, Tag::PhotometricInterpretation, 0) == 1 {
        page.paper_and_ink.reverse();
    }
    let mut rows_left = size.height;
    for (offset, length) in offsets.into_iter().zip(lengths) {
        let rows = strip_rows.min(rows_left);
        if rows == 0 {
            break;
        }
        rows_left -= rows;
        let strip = bytes
            .get(offset as usize..offset.saturating_add(length) as usize)
            .ok_or_else(|| damaged("it is cut off"))?;
        let strip: Vec<u8> = strip
            .iter()
            .map(|byte| if low_bit_first { byte.reverse_bits() } else { *byte })
            .collect();
        let settings = DecodeSettings {
            columns: size.width,
            rows,
            end_of_block: false,
            end_of_line: compression == 3,
            rows_are_byte_aligned: compression == 2,
            encoding,
            strict: false,
        };
        hayro_ccitt::decode(&strip, &mut page, &mut DecoderContext::new(settings))
            .map_err(damaged)?;
    }
    if page.rgba.len() as u64 != size.pixels() {
        return Err(damaged("it has too few rows"));
    }
    Ok(Some(page.rgba.into_flattened()))
}
