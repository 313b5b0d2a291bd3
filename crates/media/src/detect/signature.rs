//! Formats by their leading bytes. Short signatures are checked further, so that text which
//! happens to begin with `BM` or `ID3` stays text.

use std::io::SeekFrom;

use quick_xml::events::Event;

use super::tracks;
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
        [b'P', b'K', 3, 4, ..] => by_zip_entries(file),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => Format::OldOffice,
        [b'%', b'P', b'D', b'F', b'-', b'1' | b'2', b'.', ..] => Format::Pdf,
        _ if at(0, b"RIFF") && at(8, b"WEBP") => Format::WebP,
        _ if (at(0, b"RIFF") || at(0, b"RF64")) && at(8, b"WAVE") => Format::Wav,
        _ if at(0, b"RIFF") && at(8, b"AVI ") => Format::Avi,
        _ if at(0, b"FORM") && at(8, b"AIF") && binary => Format::Aiff,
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

fn by_zip_entries(file: &mut dyn Reader) -> Format {
    // The names are in the index at the end; reading it raw costs the same for any number of
    // entries.
    let mut tail = Vec::new();
    let size = file.seek(SeekFrom::End(0)).unwrap_or(0);
    if file
        .seek(SeekFrom::Start(size.saturating_sub(1 << 20)))
        .and_then(|_| file.read_to_end(&mut tail))
        .is_err()
    {
        return Format::Zip;
    }
    let entries = (0..tail.len())
        .filter(|&at| tail[at..].starts_with(b"PK\x01\x02"))
        .filter_map(|at| tail.get(at + 46..));
    let markers = [
        ("word/document", Format::Docx),
        ("xl/workbook.xml", Format::Xlsx),
        ("ppt/presentation.xml", Format::Pptx),
    ];
    let mut formats = entries
        .filter_map(|name| markers.iter().find(|(marker, _)| name.starts_with(marker.as_bytes())));
    formats.next().map_or(Format::Zip, |&(_, format)| format)
}

/// Whether the text's root element is `svg`, with nothing but prologue before it.
pub(super) fn is_svg(text: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(text);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root) | Event::Empty(root)) => {
                // Prose may open with a bare tag; a drawing has a namespace or a size.
                return root.local_name().as_ref() == "svg"
                    && !root.attributes_raw().trim().is_empty();
            }
            Ok(Event::Decl(_) | Event::Comment(_) | Event::DocType(_) | Event::PI(_)) => {}
            Ok(Event::Text(text)) if text.trim().is_empty() => {}
            _ => return false,
        }
    }
}
