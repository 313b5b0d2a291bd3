//! Rebuilds EXIF data from known fields, so that it can be kept without any location.

use bytes::Bytes;
use exif::experimental::Writer;
use exif::{Context, In, Reader, Tag, Value};
use img_parts::ImageEXIF;
use img_parts::jpeg::{Jpeg, JpegSegment, markers};
use img_parts::png::Png;

use crate::Format;

/// What a JPEG segment can hold.
const MAX_BYTES: usize = 65_000;

/// Leaves out GPS, the thumbnail, and the private and free-form fields in which phones also
/// record places. The orientation goes too, since the pixels are upright by now.
pub(super) fn without_location(raw: &[u8]) -> Option<Bytes> {
    let parsed =
        Reader::new().read_raw(raw.strip_prefix(b"Exif\0\0").unwrap_or(raw).to_vec()).ok()?;
    let dropped = [
        Tag::MakerNote,
        Tag::UserComment,
        Tag::Orientation,
        Tag::PixelXDimension,
        Tag::PixelYDimension,
        Tag::ImageWidth,
        Tag::ImageLength,
    ];
    let mut writer = Writer::new();
    for field in parsed.fields() {
        let known = field.tag.description().is_some() && !matches!(field.value, Value::Unknown(..));
        if known
            && field.ifd_num == In::PRIMARY
            && field.tag.context() != Context::Gps
            && !dropped.contains(&field.tag)
        {
            writer.push_field(field);
        }
    }
    let mut rebuilt = std::io::Cursor::new(Vec::new());
    writer.write(&mut rebuilt, parsed.little_endian()).ok()?;
    Some(Bytes::from(rebuilt.into_inner())).filter(|rebuilt| rebuilt.len() <= MAX_BYTES)
}

/// Adds EXIF data to a file that has none. `None` if the format cannot take it here.
pub(super) fn insert(format: Format, file: Bytes, exif: Option<Bytes>) -> Option<Bytes> {
    let Some(exif) = exif else { return Some(file) };
    match format {
        Format::Jpeg => {
            let mut jpeg = Jpeg::from_bytes(file).ok()?;
            let after_jfif = usize::from(jpeg.segments().first()?.marker() == markers::APP0);
            let segment = JpegSegment::new_with_contents(
                markers::APP1,
                [&b"Exif\0\0"[..], &exif].concat().into(),
            );
            jpeg.segments_mut().insert(after_jfif, segment);
            Some(jpeg.encoder().bytes())
        }
        Format::Png => {
            let mut png = Png::from_bytes(file).ok()?;
            png.set_exif(Some(exif));
            Some(png.encoder().bytes())
        }
        _ => None,
    }
}
