//! Formats by their leading bytes. Short signatures are checked further, so that text which
//! happens to begin with `BM` or `ID3` stays text.

use std::io::SeekFrom;

use super::{containers, tracks};
use crate::Format;
use crate::source::Reader;

pub(super) fn by_bytes(head: &[u8], file: &mut dyn Reader) -> Option<Format> {
    let at = |offset: usize, expected: &[u8]| {
        head.get(offset..).is_some_and(|rest| rest.starts_with(expected))
    };
    let binary = head.iter().take(64).any(|&byte| !(b'\t'..0xf8).contains(&byte));
    Some(match head {
        [0xff, 0xd8, 0xff, ..] => Format::Jpeg,
        [0x89, b'P', b'N', b'G', ..] => Format::Png,
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if binary => Format::Gif,
        [
            b'B',
            b'M',
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            12 | 40 | 52 | 56 | 64 | 108 | 124,
            0,
            0,
            0,
            ..,
        ] => Format::Bmp,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Format::Tiff,
        [b'O', b'g', b'g', b'S', 0, ..] => Format::Ogg,
        [b'f', b'L', b'a', b'C', 0 | 0x80, ..] => Format::Flac,
        [b'c', b'a', b'f', b'f', 0, 1, ..] => Format::Caf,
        [b'I', b'D', b'3', 2..=4, _, _, size @ ..] => after_id3(size, file).unwrap_or(Format::Mp3),
        [0x1a, 0x45, 0xdf, 0xa3, ..] => tracks::matroska(head),
        [b'P', b'K', 3, 4, ..] => containers::zip(head, file),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => containers::compound_file(file),
        [b'%', b'P', b'D', b'F', b'-', b'1' | b'2', b'.', ..] => Format::Pdf,
        _ if at(0, b"RIFF") && at(8, b"WEBP") => Format::WebP,
        _ if (at(0, b"RIFF") || at(0, b"RF64")) && at(8, b"WAVE") => Format::Wav,
        _ if at(0, b"RIFF") && at(8, b"AVI ") => Format::Avi,
        _ if at(0, b"FORM") && at(8, b"AIF") && binary => Format::Aiff,
        _ if at(0, b"{\\rtf") => Format::Rtf,
        _ if at(0, b"HWP Document File") => Format::Hwp,
        _ if at(0, b"#!AMR\n") => Format::Amr,
        _ if at(0, b"#!AMR-WB\n") => Format::AmrWb,
        _ if at(0, b"#!SILK_V3") || at(0, b"\x02#!SILK_V3") => Format::Silk,
        _ if binary && [b"ftyp", b"moov", b"mdat", b"wide"].iter().any(|name| at(4, *name)) => {
            tracks::iso_media(head, file)
        }
        _ => return audio_frame(head),
    })
}

fn audio_frame(head: &[u8]) -> Option<Format> {
    match head {
        [0xff, second, ..] if second & 0xf6 == 0xf0 => Some(Format::Aac),
        // Layer III only: a layer I header is also UTF-16's byte order mark.
        [0xff, second, third, ..] if second & 0xe6 == 0xe2 && third >> 4 != 15 => Some(Format::Mp3),
        [b'f', b'L', b'a', b'C', 0 | 0x80, ..] => Some(Format::Flac),
        _ => None,
    }
}

fn after_id3(size: &[u8], file: &mut dyn Reader) -> Option<Format> {
    let tag = size.get(..4)?.iter().fold(0, |size, &byte| size << 7 | u64::from(byte));
    let mut frame = [0; 5];
    file.seek(SeekFrom::Start(10 + tag)).ok()?;
    file.read_exact(&mut frame).ok()?;
    audio_frame(&frame)
}
