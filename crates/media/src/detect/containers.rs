//! Tells apart the formats that share ZIP or Microsoft's compound file as their container.

use std::collections::HashSet;
use std::io::SeekFrom;

use office_oxide::cfb::CfbReader;

use crate::Format;
use crate::source::Reader;

/// Enough for the index of ten thousand entries.
const TAIL_BYTES: u64 = 1 << 20;

pub(super) fn zip(head: &[u8], file: &mut dyn Reader) -> Format {
    let mut tail = Vec::new();
    let size = file.seek(SeekFrom::End(0)).unwrap_or(0);
    let start = SeekFrom::Start(size.saturating_sub(TAIL_BYTES));
    if file.seek(start).and_then(|_| file.read_to_end(&mut tail)).is_err() {
        return Format::Zip;
    }
    let names = entry_names(&tail).unwrap_or_default();
    let has = |name: &str| names.contains(name);
    let is_office = has("[content_types].xml");
    let declares =
        |kind: &[u8]| head[..head.len().min(128)].windows(kind.len()).any(|it| it == kind);
    if is_office && names.iter().any(|name| name.starts_with("word/document"))
        || has("word/document.xml")
    {
        Format::Docx
    } else if has("xl/workbook.xml") {
        Format::Xlsx
    } else if has("xl/workbook.bin") {
        Format::Xlsb
    } else if has("ppt/presentation.xml") {
        Format::Pptx
    } else if has("contents/section0.xml") {
        Format::Hwpx
    } else if has("meta-inf/container.xml") {
        Format::Epub
    } else if !has("content.xml") || !(has("mimetype") || has("meta-inf/manifest.xml")) {
        Format::Zip
    } else if declares(b"opendocument.spreadsheet") {
        Format::Ods
    } else if declares(b"opendocument.presentation") {
        Format::Odp
    } else {
        Format::Odt
    }
}

/// The names in the archive's own index, in lower case. Reading it raw costs the same for any number
/// of entries. An archive that is stored within this one has an index too, which lies before it.
fn entry_names(tail: &[u8]) -> Option<HashSet<String>> {
    let end = tail.windows(4).rposition(|mark| mark == b"PK\x05\x06")?;
    let size = u32::from_le_bytes(*tail.get(end + 12..)?.first_chunk()?) as usize;
    let end = tail[..end]
        .windows(4)
        .rev()
        .take(128)
        .position(|mark| mark == b"PK\x06\x06")
        .map_or(end, |back| end - back - 4);
    let index = &tail[end.saturating_sub(size)..end];
    let records = (0..index.len()).filter(|&at| index[at..].starts_with(b"PK\x01\x02"));
    let names = records.filter_map(|at| {
        let length = usize::from(u16::from_le_bytes(*index.get(at + 28..)?.first_chunk()?));
        let name = index.get(at + 46..at + 46 + length.min(256))?;
        Some(String::from_utf8_lossy(name).to_lowercase().replace('\\', "/"))
    });
    Some(names.collect())
}

pub(super) fn compound_file(file: &mut dyn Reader) -> Format {
    let markers = [
        ("WordDocument", Format::Doc),
        ("Workbook", Format::Xls),
        ("Book", Format::Xls),
        ("PowerPoint Document", Format::Ppt),
        ("FileHeader", Format::Hwp),
        ("__properties_version1.0", Format::Msg),
    ];
    let opened = file.rewind().ok().and_then(|()| CfbReader::new(file).ok());
    let found =
        opened.and_then(|file| markers.into_iter().find(|(name, _)| file.has_root_entry(name)));
    found.map_or(Format::OldOffice, |(_, format)| format)
}
