//! JPEG, decoded at the smallest scale that is enough.

use image::metadata::Orientation;
use libjpeg_turbo_rs::{DecodeLimits, DecodeWarning, Decoder, PixelFormat, ScalingFactor};

use super::pixels::is_sideways;
use super::{Pixels, colour};
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::{Format, MediaError, Resolution};

/// Real progressive files have about ten scans; each one costs a pass over the whole picture.
const MAX_SCANS: u32 = 100;

fn damaged(cause: impl std::fmt::Display) -> MediaError {
    MediaError::damaged(Format::Jpeg, cause)
}

fn orientation(decoder: &Decoder<'_>) -> Orientation {
    decoder.exif_orientation().and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms)
}

fn upright_size(decoder: &Decoder<'_>) -> Resolution {
    let header = decoder.header();
    Resolution::new(header.width.into(), header.height.into())
        .turned_if(is_sideways(orientation(decoder)))
}

pub(super) fn probe(bytes: &[u8]) -> Result<ImageFacts> {
    let unlimited = DecodeLimits {
        max_pixels: u64::MAX,
        max_width: usize::MAX,
        max_height: usize::MAX,
        ..DecodeLimits::default()
    };
    let decoder = Decoder::new_header_only(bytes, unlimited).map_err(damaged)?;
    let (header, size) = (decoder.header(), upright_size(&decoder));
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
        && colour::foreign_profile(icc.as_deref()).is_none();
    Ok(ImageFacts { plain, ..ImageFacts::still(size) })
}

/// `needed` gives, for the upright size, the least that the caller wants.
pub(super) fn decode(bytes: &[u8], needed: impl Fn(Resolution) -> Resolution) -> Result<Pixels> {
    // Lenient decoding is slower, so it is only a second try.
    decode_with(bytes, &needed, false)
        .or_else(|strict| decode_with(bytes, &needed, true).map_err(|_| strict))
}

fn decode_with(
    bytes: &[u8],
    needed: &impl Fn(Resolution) -> Resolution,
    lenient: bool,
) -> Result<Pixels> {
    let mut decoder = Decoder::new(bytes).map_err(damaged)?;
    let (full, is_cmyk) = (upright_size(&decoder), decoder.header().components.len() == 4);
    let least = needed(full);
    let divisor = [8, 4, 2].into_iter().find(|divisor| {
        full.width / divisor >= least.width && full.height / divisor >= least.height
    });
    if let Some(divisor) = divisor {
        decoder.set_scale(ScalingFactor::try_new(1, divisor).map_err(damaged)?);
    }
    decoder.set_scan_limit(MAX_SCANS);
    decoder.set_lenient(lenient);
    decoder.set_output_format(if is_cmyk { PixelFormat::Cmyk } else { PixelFormat::Rgba });
    let mut image = decoder.decode_image().map_err(damaged)?;
    if is_cmyk {
        // JPEG stores inks inverted.
        image.data.iter_mut().for_each(|ink| *ink = !*ink);
        colour::cmyk_to_rgba(&mut image.data, image.icc_profile.as_deref());
    }
    let broken = lenient
        || image
            .warnings
            .iter()
            .any(|warning| !matches!(warning, DecodeWarning::ExtraneousData { .. }));
    Ok(Pixels {
        orientation: orientation(&decoder),
        profile: colour::foreign_profile(image.icc_profile.as_deref()),
        exif: image.exif_data,
        loss: broken
            .then(|| "the file is cut off or damaged; only its readable part is shown".into()),
        ..Pixels::from_raw(Resolution::new(image.width as u32, image.height as u32), image.data)?
    })
}
