//! Drops a picture's metadata without decoding it.
//!
//! Only what is needed to draw it is kept. That also drops whatever follows its end, where phones
//! put second pictures and motion clips with locations of their own.

use bytes::Bytes;

use crate::Format;

/// `None` if the file's structure is broken.
pub(super) fn metadata(format: Format, file: &[u8]) -> Option<Bytes> {
    match format {
        Format::Jpeg => jpeg(file),
        Format::Png => png(file),
        Format::WebP => webp(file),
        Format::Gif => gif(file),
        _ => None,
    }
    .map(Bytes::from)
}

fn jpeg(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut kept = rest.split_off(..2)?.to_vec();
    loop {
        let length = match *rest {
            [0xff, 0xff, ..] => 1,
            [0xff, 0xd9, ..] => return Some([&kept, &rest[..2]].concat()),
            [0xff, _, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => return None,
        };
        match rest.split_off(..length)? {
            // JFIF without a thumbnail, and Adobe's note on how the colours are coded.
            segment @ ([_, 0xe0, 0, 16, b'J', b'F', b'I', b'F', ..]
            | [_, 0xee, 0, 14, b'A', b'd', ..]) => kept.extend(segment),
            [_] | [_, 0xe0..=0xef | 0xfe, ..] => {}
            segment @ [_, 0xda, ..] => {
                let is_marker =
                    |pair: &[u8]| pair[0] == 0xff && !matches!(pair[1], 0 | 0xd0..=0xd7);
                let scan = rest.windows(2).position(is_marker)?;
                kept.extend_from_slice(segment);
                kept.extend_from_slice(rest.split_off(..scan)?);
            }
            segment => kept.extend_from_slice(segment),
        }
    }
}

fn png(mut rest: &[u8]) -> Option<Vec<u8>> {
    const NEEDED: [&[u8]; 9] =
        [b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"sRGB", b"acTL", b"fcTL", b"fdAT"];
    let mut kept = rest.split_off(..8)?.to_vec();
    loop {
        let length = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        let chunk = rest.split_off(..length.checked_add(12)?)?;
        if NEEDED.contains(&&chunk[4..8]) {
            kept.extend_from_slice(chunk);
        }
        if &chunk[4..8] == b"IEND" {
            return Some(kept);
        }
    }
}

fn webp(file: &[u8]) -> Option<Vec<u8>> {
    const ICC_EXIF_AND_XMP_FLAGS: u8 = 0x2c;
    let size_at = |bytes: &[u8]| Some(u32::from_le_bytes(*bytes.get(4..)?.first_chunk()?) as usize);
    let mut rest = file.get(12..size_at(file)?.checked_add(8)?)?;
    let mut kept = file[..12].to_vec();
    while !rest.is_empty() {
        let length = size_at(rest)?.checked_next_multiple_of(2)?.checked_add(8)?;
        let chunk = rest.split_off(..length)?;
        match &chunk[..4] {
            b"VP8X" => {
                let flags = kept.len() + 8;
                kept.extend_from_slice(chunk);
                *kept.get_mut(flags)? &= !ICC_EXIF_AND_XMP_FLAGS;
            }
            b"VP8 " | b"VP8L" | b"ALPH" | b"ANIM" | b"ANMF" => kept.extend_from_slice(chunk),
            _ => {}
        }
    }
    let size = u32::try_from(kept.len() - 8).ok()?;
    kept[4..8].copy_from_slice(&size.to_le_bytes());
    Some(kept)
}

fn gif(mut rest: &[u8]) -> Option<Vec<u8>> {
    let palette = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    let header = 13 + palette(*rest.get(10)?);
    let mut kept = rest.split_off(..header)?.to_vec();
    loop {
        let mut length = match rest.first()? {
            b';' => return Some([&kept, &rest[..1]].concat()),
            b',' => 11 + palette(*rest.get(9)?),
            b'!' => 2,
            _ => return None,
        };
        while *rest.get(length)? != 0 {
            length += 1 + usize::from(rest[length]);
        }
        let block = rest.split_off(..=length)?;
        // Frames, their timing, and the note that makes them loop.
        if block[0] == b',' || block[1] == 0xf9 || block[2..].starts_with(b"\x0bNETSCAPE2.0") {
            kept.extend_from_slice(block);
        }
    }
}
