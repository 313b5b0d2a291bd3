//! Tells pictures, sound and video apart inside MP4 and Matroska containers.

use std::io::SeekFrom;

use crate::Format;
use crate::source::Reader;

/// The most boxes that are read in one file. A fragmented recording has thousands, but they come
/// after its tracks.
const MAX_BOXES: u32 = 4096;

pub(super) fn iso_media(head: &[u8], file: &mut dyn Reader) -> Format {
    let size = head.first_chunk().map_or(0, |size| u32::from_be_bytes(*size) as usize);
    let brands = head
        .get(8..size.min(head.len()))
        .filter(|_| head[4..].starts_with(b"ftyp"))
        .unwrap_or(b"qt  ");
    let has =
        |wanted: &[&[u8; 4]]| brands.as_chunks::<4>().0.iter().any(|brand| wanted.contains(&brand));
    if has(&[b"avif", b"avis"]) {
        return Format::Avif;
    }
    if has(&[b"heic", b"heix", b"hevc", b"mif1"]) {
        return Format::Heic;
    }
    let mut handlers = Vec::new();
    // A damaged file still gets the format that its readable part suggests.
    let _ = collect_handlers(
        file,
        0..u64::MAX,
        &[b"moov", b"trak", b"mdia", b"hdlr"],
        &mut handlers,
        &mut 0,
    );
    if !handlers.contains(b"vide") && (handlers.contains(b"soun") || brands.starts_with(b"M4A ")) {
        Format::M4a
    } else if brands.starts_with(b"qt  ") {
        Format::Mov
    } else {
        Format::Mp4
    }
}

fn collect_handlers(
    file: &mut dyn Reader,
    mut span: std::ops::Range<u64>,
    path: &[&[u8; 4]],
    handlers: &mut Vec<[u8; 4]>,
    seen: &mut u32,
) -> Option<()> {
    while span.start < span.end && *seen < MAX_BOXES {
        *seen += 1;
        file.seek(SeekFrom::Start(span.start)).ok()?;
        let size = u32::from_be_bytes(read(file)?);
        let name = read::<4>(file)?;
        let (header, size) = match size {
            0 => (8, span.end - span.start),
            1 => (16, u64::from_be_bytes(read(file)?)),
            size => (8, size.into()),
        };
        let end = span.start.checked_add(size.max(header))?;
        match path {
            [last] if name == **last => handlers.push(*read::<12>(file)?.last_chunk()?),
            [next, rest @ ..] if name == **next => {
                collect_handlers(file, span.start + header..end, rest, handlers, seen)?
            }
            _ => {}
        }
        span.start = end;
    }
    Some(())
}

fn read<const N: usize>(file: &mut dyn Reader) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

pub(super) fn matroska(head: &[u8]) -> Format {
    const PARENTS: [u64; 4] = [0x1a45_dfa3, 0x1853_8067, 0x1654_ae6b, 0xae];
    const DOC_TYPE: u64 = 0x4282;
    const TRACK_TYPE: u64 = 0x83;
    const CLUSTER: u64 = 0x1f43_b675;
    let mut rest = head;
    let mut video = false;
    let mut audio = false;
    let mut webm = false;
    while let Some((id, size)) = element(&mut rest).filter(|&(id, _)| id != CLUSTER) {
        if PARENTS.contains(&id) {
            continue;
        }
        let Some(body) = rest.split_off(..size) else { break };
        webm |= id == DOC_TYPE && body.starts_with(b"webm");
        video |= id == TRACK_TYPE && body.last() == Some(&1);
        audio |= id == TRACK_TYPE && body.last() == Some(&2);
    }
    match (audio && !video, webm) {
        (true, _) => Format::WebmAudio,
        (false, true) => Format::Webm,
        (false, false) => Format::Matroska,
    }
}

/// Reads an EBML element's id and size.
fn element(rest: &mut &[u8]) -> Option<(u64, usize)> {
    let mut number = || {
        let length = rest.first().filter(|&&first| first != 0)?.leading_zeros() as usize + 1;
        let value =
            rest.split_off(..length)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
        Some((value, length))
    };
    let (id, _) = number()?;
    let (size, length) = number()?;
    Some((id, usize::try_from(size & ((1 << (7 * length)) - 1)).unwrap_or(usize::MAX)))
}
