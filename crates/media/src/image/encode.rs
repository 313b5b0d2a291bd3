//! Encodes pixels within the receiver's limits, losing as little quality as possible.

use bytes::Bytes;
use damda_core::units;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, ImageEncoder, Rgba, RgbaImage, imageops};

use super::{Picture, Pixels, exif};
use crate::error::Result;
use crate::plan::Encoding;
use crate::{Format, MediaError, Resolution};

/// Below this quality, JPEG blurs text more than shrinking the picture would.
const LOWEST_QUALITY: u8 = 60;
/// A picture is not shrunk to less than this along its longer side just to save bytes.
const SMALLEST_SIDE: u32 = 96;

pub(crate) fn encode(mut pixels: Pixels, encoding: &Encoding) -> Result<Picture> {
    pixels.alpha = pixels.is_transparent();
    if pixels.alpha && encoding.is_opaque {
        flatten(&mut pixels.rgba);
        pixels.alpha = false;
    }
    let kept_exif =
        pixels.exif.as_deref().filter(|_| encoding.keep_exif).and_then(exif::without_location);
    let mut attempts = Vec::new();
    attempts.extend(
        encoding
            .lossless
            .filter(|_| encoding.prefer_lossless || pixels.alpha || !encoding.jpeg)
            .map(|format| (format, 0)),
    );
    if encoding.jpeg {
        let lower = [(encoding.quality + LOWEST_QUALITY) / 2, LOWEST_QUALITY]
            .into_iter()
            .filter(|&lower| lower < encoding.quality);
        attempts.extend(
            [encoding.quality].into_iter().chain(lower).map(|quality| (Format::Jpeg, quality)),
        );
    }

    let mut size = encoding.fit(pixels.size());
    loop {
        let mut image = with_margins(pixels.render(size)?, encoding.padded(size));
        let mut smallest = u64::MAX;
        for &(format, quality) in &attempts {
            let data = match format {
                Format::Jpeg => jpeg(&mut image, pixels.alpha, quality)?,
                _ => lossless(format, &image, pixels.alpha)?,
            };
            let data = exif::insert(format, data.clone(), kept_exif.clone()).unwrap_or(data);
            if data.len() as u64 <= encoding.max_bytes {
                return Ok(Picture { format, size: encoding.padded(size), data });
            }
            smallest = smallest.min(data.len() as u64);
        }
        let longer = size.width.max(size.height);
        if longer <= SMALLEST_SIDE {
            let limit = units::bytes(encoding.max_bytes);
            return Err(MediaError::does_not_fit(format!(
                "even at {size} the picture is over its {limit}"
            )));
        }
        let scale = ((encoding.max_bytes as f64 / smallest as f64).sqrt() * 0.95)
            .max(f64::from(SMALLEST_SIDE) / f64::from(longer));
        let side = |side: u32| ((f64::from(side) * scale) as u32).max(1);
        size = Resolution::new(side(size.width), side(size.height));
    }
}

fn with_margins(image: RgbaImage, size: Resolution) -> RgbaImage {
    if image.dimensions() == (size.width, size.height) {
        return image;
    }
    let mut canvas = RgbaImage::from_pixel(size.width, size.height, Rgba([255; 4]));
    imageops::replace(
        &mut canvas,
        &image,
        ((size.width - image.width()) / 2).into(),
        ((size.height - image.height()) / 2).into(),
    );
    canvas
}

fn jpeg(image: &mut RgbaImage, alpha: bool, quality: u8) -> Result<Bytes> {
    if alpha {
        flatten(image);
    }
    super::jpeg::write(image, quality)
        .map(Bytes::from)
        .map_err(|error| MediaError::Decoder(format!("could not write JPEG: {error}")))
}

/// Puts the picture on white, or on a grey if white shapes would vanish there.
pub(super) fn flatten(image: &mut RgbaImage) {
    let pixels = image.as_chunks::<4>().0;
    let edges = pixels.windows(2).filter(|pair| (pair[0][3] > 127) != (pair[1][3] > 127));
    let (mut light, mut all) = (0, 0);
    for pair in edges {
        let shown = if pair[0][3] > 127 { pair[0] } else { pair[1] };
        light += usize::from(shown[..3].iter().all(|&channel| channel >= 200));
        all += 1;
    }
    let backdrop = match light * 100 / all.max(1) {
        0..5 => 255,
        5..99 => 150,
        _ => 48,
    };
    for pixel in image.pixels_mut() {
        let alpha = u32::from(pixel[3]);
        let blend =
            |channel: u8| ((u32::from(channel) * alpha + backdrop * (255 - alpha)) / 255) as u8;
        pixel.0 = [blend(pixel[0]), blend(pixel[1]), blend(pixel[2]), 255];
    }
}

/// Leaves out the alpha and colour channels where the picture does not need them.
fn lossless(format: Format, image: &RgbaImage, alpha: bool) -> Result<Bytes> {
    let (colour, samples): (_, Vec<u8>) = if alpha {
        (ExtendedColorType::Rgba8, image.to_vec())
    } else if image.pixels().all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2]) {
        (ExtendedColorType::L8, image.pixels().map(|pixel| pixel[0]).collect())
    } else {
        (
            ExtendedColorType::Rgb8,
            image.pixels().flat_map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect(),
        )
    };
    let mut data = Vec::new();
    let (width, height) = image.dimensions();
    let written = match format {
        Format::WebP => {
            WebPEncoder::new_lossless(&mut data).write_image(&samples, width, height, colour)
        }
        _ => {
            PngEncoder::new_with_quality(&mut data, CompressionType::Level(2), FilterType::Adaptive)
                .write_image(&samples, width, height, colour)
        }
    };
    written.map_err(|error| MediaError::Decoder(format!("could not write {format}: {error}")))?;
    Ok(data.into())
}
