//! TIFF, page by page.

use std::borrow::Cow;

use image::metadata::Orientation;
use rayon::prelude::*;
use tiff::ColorType;
use tiff::decoder::DecodingResult;
use tiff::tags::{ByteOrder, Tag};

use super::pixels::{is_sideways, resize};
use super::tiff_decoder::{Decoder, damaged, number, open};
use super::{Pictures, Pixels, colour, encode, fax};
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::plan::ImagePlan;
use crate::{MediaError, Note, Resolution};

/// Counting stops here, far above any page limit.
const MAX_COUNTED_PAGES: u32 = 20_000;
const PALETTE: u16 = 3;

fn orientation(decoder: &mut Decoder<'_>) -> Orientation {
    Orientation::from_exif(number(decoder, Tag::Orientation, 1) as u8)
        .unwrap_or(Orientation::NoTransforms)
}

pub(super) fn probe(bytes: &[u8]) -> Result<ImageFacts> {
    let mut decoder = open(bytes, 0).map_err(damaged)?;
    let mut facts = ImageFacts::still(Resolution::new(0, 0));
    loop {
        let (width, height) = decoder.dimensions().map_err(damaged)?;
        let size =
            Resolution::new(width, height).transposed_if(is_sideways(orientation(&mut decoder)));
        if size.pixels() > facts.size.pixels() {
            facts.size = size;
        }
        if !decoder.more_images() || facts.pages == MAX_COUNTED_PAGES {
            return Ok(facts);
        }
        // A page that cannot be found still counts, so that its loss is reported.
        facts.pages += 1;
        if decoder.next_image().is_err() {
            return Ok(facts);
        }
    }
}

pub(super) fn first_page(bytes: &[u8]) -> Result<Pixels> {
    page(bytes, 0)
}

pub(super) fn fit_pages(bytes: &[u8], plan: &ImagePlan) -> Result<Pictures> {
    let results: Vec<_> = (0..plan.pages)
        .into_par_iter()
        .map(|index| encode(page(bytes, index)?, &plan.encoding))
        .collect();
    let mut fitted = Pictures { pictures: Vec::new(), untouched: false, notes: Vec::new() };
    for (index, result) in results.into_iter().enumerate() {
        match result {
            Ok(picture) => fitted.pictures.push(picture),
            Err(error) if index == 0 => return Err(error),
            Err(error) => {
                fitted.notes.push(Note::loss(format!("page {} was left out: {error}", index + 1)))
            }
        }
    }
    Ok(fitted)
}

fn page(bytes: &[u8], index: u32) -> Result<Pixels> {
    let mut decoder = open(bytes, index).map_err(damaged)?;
    let (width, height) = decoder.dimensions().map_err(damaged)?;
    let size = Resolution::new(width, height);
    let icc = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
    let rgba = match fax::decode(&mut decoder, bytes, size)? {
        Some(rgba) => rgba,
        None => samples_as_rgba(&mut decoder, bytes, index, size, icc.as_deref())?,
    };
    let mut pixels = Pixels {
        orientation: orientation(&mut decoder),
        alpha: true,
        profile: colour::non_srgb_profile(icc.as_deref()),
        ..Pixels::from_raw(size, rgba)?
    };
    // A fax at standard resolution has half as many dots down as across.
    let mut dpi = |tag| {
        decoder
            .get_tag_u32_vec(tag)
            .ok()
            .and_then(|ratio| ratio.first()?.checked_div(*ratio.get(1)?))
    };
    if dpi(Tag::XResolution)
        .zip(dpi(Tag::YResolution))
        .and_then(|(across, down)| across.checked_div(down))
        == Some(2)
    {
        pixels.rgba = resize(&pixels.rgba, Resolution::new(width, height * 2), true)?;
    }
    Ok(pixels)
}

fn samples_as_rgba(
    decoder: &mut Decoder<'_>,
    bytes: &[u8],
    index: u32,
    size: Resolution,
    icc: Option<&[u8]>,
) -> Result<Vec<u8>> {
    let is_palette = number(decoder, Tag::PhotometricInterpretation, 1) == PALETTE;
    let palette = if is_palette {
        decoder.get_tag_u16_vec(Tag::ColorMap).map_err(damaged)?
    } else {
        Vec::new()
    };
    let bytes = if is_palette {
        Cow::Owned(palette_as_grey(decoder, bytes).ok_or_else(|| damaged("its palette is odd"))?)
    } else {
        bytes.into()
    };
    let planar = number(decoder, Tag::PlanarConfiguration, 1) == 2;
    let mut decoder = open(&bytes, index).map_err(damaged)?;
    let colour = decoder.colortype().map_err(damaged)?;
    let mut raw = DecodingResult::U8(Vec::new());
    decoder.read_image_to_buffer(&mut raw).map_err(damaged)?;

    let bits = colour.bit_depth();
    let channels = usize::from(colour.num_samples());
    let samples = match raw {
        DecodingResult::U8(packed) if bits < 8 && channels == 1 => {
            unpack(&packed, bits, size.width as usize)
        }
        DecodingResult::U8(samples) if bits == 8 => samples,
        DecodingResult::U16(samples) if bits == 16 => narrowed(&samples),
        DecodingResult::F32(samples) => {
            samples.iter().map(|sample| (sample * 255.0) as u8).collect()
        }
        _ => {
            return Err(MediaError::Unsupported(format!(
                "TIFF with {bits}-bit samples of this kind is not read; save it as PNG"
            )));
        }
    };
    let count = size.pixels() as usize;
    if channels == 0 || samples.len() < count * channels {
        return Err(damaged("it has too few samples"));
    }
    let grey_step = 255 / ((1u16 << bits.clamp(1, 8)) - 1) as u8;
    let pixel = |at: usize| {
        let sample = |channel: usize| {
            samples[if planar { channel * count + at } else { at * channels + channel }]
        };
        let grey = sample(0).saturating_mul(grey_step);
        match colour {
            _ if is_palette => {
                let entry = |channel: usize| {
                    palette
                        .get(channel * (palette.len() / 3) + usize::from(sample(0)))
                        .map_or(0, |value| (value >> 8) as u8)
                };
                [entry(0), entry(1), entry(2), 255]
            }
            ColorType::YCbCr(_) => from_ycbcr(sample(0), sample(1), sample(2)),
            ColorType::RGB(_) => [sample(0), sample(1), sample(2), 255],
            ColorType::RGBA(_) | ColorType::CMYK(_) | ColorType::CMYKA(_) => {
                [0, 1, 2, 3].map(sample)
            }
            _ => [grey, grey, grey, if channels == 2 { sample(1) } else { 255 }],
        }
    };
    let mut rgba = (0..count).map(pixel).collect::<Vec<_>>().into_flattened();
    if matches!(colour, ColorType::CMYK(_) | ColorType::CMYKA(_)) {
        colour::cmyk_to_rgba(&mut rgba, icc);
    }
    Ok(rgba)
}

/// The decoder does not support palettes. This relabels the page as grey, so that the decoder
/// returns the palette's indexes.
fn palette_as_grey(decoder: &mut Decoder<'_>, bytes: &[u8]) -> Option<Vec<u8>> {
    let (entry, value): ([u8; 10], usize) = match decoder.byte_order() {
        ByteOrder::LittleEndian => ([6, 1, 3, 0, 1, 0, 0, 0, 3, 0], 8),
        ByteOrder::BigEndian => ([1, 6, 0, 3, 0, 0, 0, 1, 0, 3], 9),
    };
    let directory = usize::try_from(decoder.ifd_pointer()?.0).ok()?;
    let index =
        bytes.get(directory + 2..)?.chunks(12).position(|found| found.starts_with(&entry))?;
    let mut relabelled = bytes.to_vec();
    relabelled[directory + 2 + 12 * index + value] = 1;
    Some(relabelled)
}

/// Instruments store 10 or 12 bits in 16, which would show as black unless stretched.
fn narrowed(samples: &[u16]) -> Vec<u8> {
    let white = samples
        .iter()
        .copied()
        .max()
        .filter(|brightest| (1..4096).contains(brightest))
        .unwrap_or(u16::MAX);
    samples.iter().map(|&sample| (u32::from(sample) * 255 / u32::from(white)) as u8).collect()
}

/// Each row begins on a new byte.
fn unpack(packed: &[u8], bits: u8, width: usize) -> Vec<u8> {
    let bits = usize::from(bits.max(1));
    let sample = |row: &[u8], at: usize| row[at * bits / 8] << (at * bits % 8) >> (8 - bits);
    packed
        .chunks_exact((width * bits).div_ceil(8).max(1))
        .flat_map(|row| (0..width).map(move |at| sample(row, at)))
        .collect()
}

fn from_ycbcr(luma: u8, blue: u8, red: u8) -> [u8; 4] {
    let luma = f32::from(luma) + 0.5;
    let blue = f32::from(blue) - 128.0;
    let red = f32::from(red) - 128.0;
    [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue, 255.0]
        .map(|value| value as u8)
}
