//! JPEG, decoded at the smallest scale that is enough.

mod entropy;
mod half;
mod write;

use image::metadata::Orientation;
use libjpeg_turbo_rs::{
    ColorSpace, DecodeLimits, DecodeWarning, Decoder, JpegError, PixelFormat, ScalingFactor,
};

pub(super) use write::write;

use super::pixels::is_sideways;
use super::{Pixels, colour};
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::{Format, MediaError, Resolution};

/// Real progressive files have about ten scans; each one costs a pass over the whole picture.
const MAX_SCANS: u32 = 100;
/// Smaller pictures decode too quickly for a second core to matter.
const MIN_PARALLEL_PIXELS: u64 = 3_000_000;

fn damaged(cause: impl std::fmt::Display) -> MediaError {
    MediaError::damaged(Format::Jpeg, cause)
}

fn orientation(decoder: &Decoder<'_>) -> Orientation {
    decoder.exif_orientation().and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms)
}

fn upright_size(decoder: &Decoder<'_>) -> Resolution {
    let header = decoder.header();
    Resolution::new(header.width.into(), header.height.into())
        .transposed_if(is_sideways(orientation(decoder)))
}

pub(super) fn probe(bytes: &[u8]) -> Result<ImageFacts> {
    let unlimited = DecodeLimits {
        max_pixels: u64::MAX,
        max_width: usize::MAX,
        max_height: usize::MAX,
        ..DecodeLimits::default()
    };
    let decoder = Decoder::new_header_only(bytes, unlimited).map_err(damaged)?;
    let header = decoder.header();
    let size = upright_size(&decoder);
    crate::plan::check_pixels(Format::Jpeg, size)?;
    // No encoder spends less than a bit on a block of 64 pixels.
    if size.pixels() / 512 > bytes.len() as u64 && size.pixels() > 4_000_000 {
        return Err(damaged(format!(
            "{} bytes cannot hold the {size} pixels that it claims",
            bytes.len()
        )));
    }
    let common_coding = header.precision == 8
        && !header.is_lossless
        && !decoder.is_arithmetic()
        && header.components.len() != 4;
    let icc = decoder.icc_profile().ok().flatten();
    let plain = common_coding
        && orientation(&decoder) == Orientation::NoTransforms
        && colour::non_srgb_profile(icc.as_deref()).is_none();
    Ok(ImageFacts { plain, ..ImageFacts::still(size) })
}

/// `needed` maps the upright size to the smallest size that the caller can use.
pub(super) fn decode(bytes: &[u8], needed: impl Fn(Resolution) -> Resolution) -> Result<Pixels> {
    let header = Decoder::new(bytes).map_err(damaged)?;
    let full = upright_size(&header);
    let is_cmyk = header.header().components.len() == 4;
    let least = needed(full);
    let enough = |divisor: &u32| {
        full.width / divisor >= least.width && full.height / divisor >= least.height
    };
    let method = Method {
        divisor: [8, 4, 2].into_iter().find(enough).unwrap_or(1),
        is_cmyk,
        lenient: false,
    };

    let is_large = full.pixels() >= MIN_PARALLEL_PIXELS && !header.has_multiple_scans();
    let quickly =
        || method.at_half_size(bytes, &header).or_else(|| method.in_two_bands(bytes, &header));
    let mut decoded = match is_large.then(quickly).flatten() {
        Some(decoded) => decoded,
        // Lenient decoding is slower, so it is only a second try.
        None => method.whole(bytes).or_else(|strict| {
            Method { lenient: true, ..method }.whole(bytes).map_err(|_| damaged(strict))
        })?,
    };
    let icc = header.icc_profile().ok().flatten();
    if is_cmyk {
        // JPEG stores inks inverted.
        decoded.samples.iter_mut().for_each(|ink| *ink = !*ink);
        colour::cmyk_to_rgba(&mut decoded.samples, icc.as_deref());
    }
    Ok(Pixels {
        orientation: orientation(&header),
        profile: colour::non_srgb_profile(icc.as_deref()),
        exif: header.exif_data().map(<[u8]>::to_vec),
        loss: decoded
            .broken
            .then(|| "the file is cut off or damaged; only its readable part is shown".into()),
        ..Pixels::from_raw(decoded.size, decoded.samples)?
    })
}

#[derive(Clone, Copy)]
struct Method {
    divisor: u32,
    is_cmyk: bool,
    lenient: bool,
}

/// Four bytes a pixel.
struct Decoded {
    size: Resolution,
    samples: Vec<u8>,
    broken: bool,
}

fn is_damage(warnings: &[DecodeWarning]) -> bool {
    warnings.iter().any(|warning| !matches!(warning, DecodeWarning::ExtraneousData { .. }))
}

impl Method {
    fn decoder(self, bytes: &[u8]) -> Result<Decoder<'_>, JpegError> {
        let mut decoder = Decoder::new(bytes)?;
        decoder.set_scale(ScalingFactor::try_new(1, self.divisor)?);
        decoder.set_scan_limit(MAX_SCANS);
        decoder.set_lenient(self.lenient);
        decoder.set_output_format(if self.is_cmyk { PixelFormat::Cmyk } else { PixelFormat::Rgba });
        Ok(decoder)
    }

    fn whole(self, bytes: &[u8]) -> Result<Decoded, JpegError> {
        let image = self.decoder(bytes)?.decode_image()?;
        let size = Resolution::new(image.width as u32, image.height as u32);
        Ok(Decoded {
            size,
            broken: self.lenient || is_damage(&image.warnings),
            samples: image.data,
        })
    }

    fn size(self, header: &Decoder<'_>) -> Resolution {
        let side = |side: u16| u32::from(side).div_ceil(self.divisor);
        Resolution::new(side(header.header().width), side(header.header().height))
    }

    fn at_half_size(self, bytes: &[u8], header: &Decoder<'_>) -> Option<Decoded> {
        if self.divisor != 2 || header.jpeg_color_space() != ColorSpace::YCbCr {
            return None;
        }
        let size = self.size(header);
        Some(Decoded { size, samples: half::decode(bytes, size)?, broken: false })
    }

    /// Decodes the top and the bottom on two cores. The top's decoder gets a header with a smaller
    /// height. The bottom's decoder has to read through the top first, which is half the work of
    /// decoding it, so the bottom band is the smaller one.
    fn in_two_bands(self, bytes: &[u8], header: &Decoder<'_>) -> Option<Decoded> {
        if rayon::current_num_threads() == 1 {
            return None;
        }
        let size = self.size(header);
        // A multiple of the tallest block of pixels that is coded together.
        let top_rows = header.header().height / 10 * 7 / 32 * 32;
        let split = usize::from(top_rows) / self.divisor as usize;
        let row_bytes = size.width as usize * 4;
        let mut samples = vec![0; row_bytes * size.height as usize];
        let (top, bottom) = samples.split_at_mut(split * row_bytes);
        let (top, bottom) = rayon::join(
            || self.decoder(&with_height(bytes, top_rows)?).ok()?.decode_image_into(top).ok(),
            || {
                self.decoder(bytes)
                    .ok()?
                    .with_crop_y(split, size.height as usize - split)
                    .decode_image_into(bottom)
                    .ok()
            },
        );
        let top = top?;
        let bottom = bottom?;
        let broken = is_damage(&top.warnings) || is_damage(&bottom.warnings);
        (top.bytes_written + bottom.bytes_written == samples.len()).then_some(Decoded {
            size,
            samples,
            broken,
        })
    }
}

/// A copy of a sequential JPEG whose header claims another height.
fn with_height(bytes: &[u8], height: u16) -> Option<Vec<u8>> {
    let mut at = 2;
    loop {
        match *bytes.get(at..)? {
            [0xff, 0xc0 | 0xc1, _, _, _, _, _, ..] => {
                return Some([&bytes[..at + 5], &height.to_be_bytes(), &bytes[at + 7..]].concat());
            }
            [0xff, _, high, low, ..] => at += 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use libjpeg_turbo_rs::Subsampling;

    use super::*;

    #[test]
    fn two_bands_give_the_same_picture_as_one() {
        let width = 203;
        let height = 317;
        let pixels: Vec<u8> = (0..width * height)
            .flat_map(|at| [at % width, at / width / 2, at % 7 * 9].map(|value| value as u8))
            .collect();
        for subsampling in [Subsampling::S420, Subsampling::S422, Subsampling::S444] {
            let file = libjpeg_turbo_rs::compress(
                &pixels,
                width,
                height,
                PixelFormat::Rgb,
                90,
                subsampling,
            )
            .unwrap();
            for divisor in [1, 2, 4, 8] {
                let method = Method { divisor, is_cmyk: false, lenient: false };
                let one = method.whole(&file).unwrap();
                let two = method.in_two_bands(&file, &Decoder::new(&file).unwrap()).unwrap();
                assert!(one.size == two.size && !two.broken);
                // The row at the seam has no neighbour below to smooth its colour with.
                assert!(
                    one.samples.iter().zip(&two.samples).all(|(one, two)| one.abs_diff(*two) <= 3)
                );
            }
        }
    }
}
