//! PNG, WebP, GIF and BMP. Of an animation only the first frame is ever decoded.

use std::io::Cursor;

use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};

use super::pixels::is_sideways;
use super::{Pixels, colour};
use crate::error::Result;
use crate::facts::{Hdr, ImageFacts};
use crate::{Format, MediaError, Resolution};

/// Bounds what a header may unpack, such as a compressed colour profile.
const MAX_HEADER_BYTES: u64 = 64 << 20;

fn open(format: Format, bytes: &[u8], max_alloc: Option<u64>) -> ImageResult<impl ImageDecoder> {
    let known = ImageFormat::from_mime_type(format.mime()).unwrap_or(ImageFormat::Png);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), known);
    let mut limits = Limits::no_limits();
    limits.max_alloc = max_alloc;
    reader.limits(limits);
    reader.into_decoder()
}

pub(super) fn probe(format: Format, bytes: &[u8]) -> Result<ImageFacts> {
    let read = || -> ImageResult<ImageFacts> {
        let mut decoder = open(format, bytes, Some(MAX_HEADER_BYTES))?;
        let (width, height) = decoder.dimensions();
        let colour = decoder.color_type();
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let foreign = colour::non_srgb_profile(decoder.icc_profile().ok().flatten().as_deref());
        let animated = match format {
            Format::Png => PngDecoder::new(Cursor::new(bytes))?.is_apng()?,
            Format::WebP => WebPDecoder::new(Cursor::new(bytes))?.has_animation(),
            // Each frame of an animation opens with a graphic control block.
            Format::Gif => {
                bytes.windows(4).filter(|block| block == b"\0!\xf9\x04").nth(1).is_some()
                    || bytes.windows(8).any(|name| name == b"NETSCAPE")
            }
            _ => false,
        };
        Ok(ImageFacts {
            animated,
            plain: format != Format::Bmp
                && orientation == Orientation::NoTransforms
                && foreign.is_none()
                && hdr(format, bytes).is_none(),
            deep: colour.bytes_per_pixel() > colour.channel_count(),
            ..ImageFacts::still(
                Resolution::new(width, height).transposed_if(is_sideways(orientation)),
            )
        })
    };
    read().map_err(|error| MediaError::damaged(format, error))
}

pub(super) fn decode(format: Format, bytes: &[u8]) -> Result<Pixels> {
    let read = || -> ImageResult<Pixels> {
        let mut decoder = open(format, bytes, Some(1 << 30))?;
        Ok(Pixels {
            orientation: decoder.orientation().unwrap_or(Orientation::NoTransforms),
            alpha: decoder.color_type().has_alpha(),
            profile: colour::non_srgb_profile(decoder.icc_profile().ok().flatten().as_deref()),
            exif: decoder.exif_metadata().ok().flatten(),
            hdr: hdr(format, bytes),
            loss: None,
            rgba: DynamicImage::from_decoder(decoder)?.into_rgba8(),
        })
    };
    read().map_err(|error| MediaError::damaged(format, error))
}

/// A PNG names its transfer function in a `cICP` chunk, before its pixels.
fn hdr(format: Format, bytes: &[u8]) -> Option<Hdr> {
    let mut chunks = bytes.get(8..).filter(|_| format == Format::Png)?;
    loop {
        let (length, rest) = chunks.split_first_chunk()?;
        match rest {
            [b'c', b'I', b'C', b'P', _, transfer, ..] => return Hdr::from_code((*transfer).into()),
            [b'I', b'D', b'A', b'T', ..] => return None,
            _ => chunks = rest.get(8 + u32::from_be_bytes(*length) as usize..)?,
        }
    }
}
