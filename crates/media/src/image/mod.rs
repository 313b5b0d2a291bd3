//! Probes and decodes pictures, and encodes them within the receiver's limits.

mod colour;
mod encode;
mod exif;
mod fax;
pub(crate) mod frames;
mod hdr;
pub(crate) mod heif;
mod jpeg;
mod picture;
mod pixels;
mod raster;
mod strip;
mod svg;
mod tiff;
mod tiff_decoder;

use bytes::Bytes;

pub(crate) use encode::encode;
pub(crate) use picture::{Picture, Pictures};
pub(crate) use pixels::Pixels;

use crate::error::Result;
use crate::facts::ImageFacts;
use crate::plan::{Encoding, ImagePlan, check_pixels};
use crate::{Format, MediaError, Note, Resolution};

pub(crate) fn probe(format: Format, bytes: &[u8]) -> Result<ImageFacts> {
    match format {
        Format::Jpeg => jpeg::probe(bytes),
        Format::Tiff => tiff::probe(bytes),
        Format::Svg => svg::probe(bytes),
        Format::Heic | Format::Avif => heif::probe(format, bytes),
        _ => raster::probe(format, bytes),
    }
}

pub(crate) fn fit(format: Format, bytes: &[u8], plan: &ImagePlan) -> Result<Pictures> {
    let encoding = &plan.encoding;
    // Decoding comes first even when the coding is kept: a broken file would fail at the receiver.
    let pixels = match format {
        Format::Tiff if plan.pages > 1 => return tiff::fit_pages(bytes, plan),
        Format::Tiff => tiff::first_page(bytes)?,
        Format::Jpeg => jpeg::decode(bytes, |size| needed(encoding, size, plan.strips))?,
        Format::Svg => svg::draw(bytes, encoding)?,
        Format::Heic => heif::decode_heic(bytes)?,
        _ => raster::decode(format, bytes)?,
    };
    if plan.keep_coding && pixels.loss.is_none() && !(encoding.is_opaque && pixels.is_transparent())
    {
        let exif =
            pixels.exif.as_deref().filter(|_| encoding.keep_exif).and_then(exif::without_location);
        let stripped =
            strip::metadata(format, bytes).and_then(|data| exif::insert(format, data, exif));
        if let Some(data) = stripped.filter(|data| data.len() as u64 <= encoding.max_bytes) {
            let pictures = vec![Picture { format, size: pixels.size(), data }];
            return Ok(Pictures { pictures, untouched: true, notes: Vec::new() });
        }
    }
    finish(pixels, plan)
}

/// A picture inside a document, which no plan has seen the size of.
pub(crate) fn fit_figure(format: Format, bytes: &[u8], encoding: &Encoding) -> Result<Picture> {
    if format == Format::Avif {
        return Err(MediaError::Unsupported("AVIF is not read inside another file".into()));
    }
    check_pixels(format, probe(format, bytes)?.size)?;
    let prefer_lossless =
        encoding.lossless.is_some() && !matches!(format, Format::Jpeg | Format::Heic);
    let encoding = Encoding { prefer_lossless, ..encoding.clone() };
    let plan = ImagePlan { pages: 1, strips: 1, keep_coding: false, encoding };
    fit(format, bytes, &plan)?
        .pictures
        .pop()
        .ok_or_else(|| MediaError::damaged(format, "it has no picture"))
}

/// Makes the planned files from decoded pixels.
pub(crate) fn finish(mut pixels: Pixels, plan: &ImagePlan) -> Result<Pictures> {
    let notes = pixels.loss.take().map(Note::damage).into_iter().collect();
    let pictures =
        pixels.strips(plan.strips).into_iter().map(|strip| encode(strip, &plan.encoding));
    Ok(Pictures { pictures: pictures.collect::<Result<_>>()?, untouched: false, notes })
}

/// The least upright size from which the output can be made without enlarging.
fn needed(encoding: &Encoding, size: Resolution, strips: u32) -> Resolution {
    let strip = encoding.fit(Resolution::new(size.width, size.height.div_ceil(strips)));
    Resolution::new(strip.width, strip.height * strips)
}

/// A grey ramp as a BMP, for checking the pipeline.
pub(crate) fn sample() -> Result<Bytes> {
    let ramp = image::GrayImage::from_fn(96, 64, |x, y| image::Luma([(x + y) as u8]));
    let mut file = std::io::Cursor::new(Vec::new());
    ramp.write_to(&mut file, image::ImageFormat::Bmp)
        .map_err(|error| MediaError::damaged(Format::Bmp, error))?;
    Ok(file.into_inner().into())
}
