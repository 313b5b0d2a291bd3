//! HEIC and AVIF, which share a container.
//!
//! FFmpeg decodes only AVIF's AV1 pictures. The container is read here, because most FFmpeg
//! releases ignore its rotation, transparency or tiling.

use bytes::Bytes;
use heic_rs::context::Context;
use heic_rs::ftyp::FileType;
use heic_rs::props::ItemProps;
use heic_rs::{Brand, DecodeOptions, Mirror, PixelLayout, Range, Transform, transform};
use moxcms::ColorProfile;
use serde::{Deserialize, Serialize};

use super::{Pixels, colour};
use crate::error::Result;
use crate::facts::{Hdr, ImageFacts};
use crate::plan::check_pixels;
use crate::{Format, MediaError, Resolution};

/// Opens each picture in an AV1 stream.
const TEMPORAL_DELIMITER: [u8; 2] = [0x12, 0];

/// An AVIF's colour or alpha, as an AV1 stream with one picture a tile.
#[derive(Serialize, Deserialize)]
pub(crate) struct Av1Layer {
    pub(crate) stream: Bytes,
    pub(crate) columns: u32,
    pub(crate) rows: u32,
    pub(crate) size: Resolution,
    /// The container's matrix code and whether its range is full; it overrides the stream's.
    pub(crate) matrix: Option<(u16, bool)>,
}

struct Container<'a> {
    format: Format,
    context: Context<'a>,
    properties: ItemProps<'a>,
    coded_size: Resolution,
}

impl<'a> Container<'a> {
    fn open(format: Format, file: &'a [u8]) -> Result<Self> {
        let read = || {
            // The context is built here, because the library's constructor refuses the AVIF brand.
            let ftyp = FileType {
                major: Brand::Heic,
                effective: Brand::Heic,
                minor_version: 0,
                compatible_count: 0,
            };
            let context = Context { file, ftyp, meta: heic_rs::meta::parse(file)? };
            let properties = context.props(context.meta.primary)?;
            let (width, height) = context.coded_size(context.meta.primary, &properties)?;
            Ok(Self { format, context, properties, coded_size: Resolution::new(width, height) })
        };
        let container =
            read().map_err(|error: heic_rs::Error| MediaError::damaged(format, error))?;
        check_pixels(format, container.coded_size)?;
        Ok(container)
    }

    fn damaged(&self) -> impl Fn(heic_rs::Error) -> MediaError + use<> {
        let format = self.format;
        move |error| MediaError::damaged(format, error)
    }

    /// Turns decoded pixels upright, and adds their colour space and metadata.
    fn finish(&self, image: heic_rs::Image) -> Result<Pixels> {
        // The library reads the mirror's axis the other way round from libheif, libavif and phones.
        let corrected = self.properties.transforms.iter().map(|&step| match step {
            Transform::Mirror(Mirror::LeftRight) => Transform::Mirror(Mirror::TopBottom),
            Transform::Mirror(Mirror::TopBottom) => Transform::Mirror(Mirror::LeftRight),
            other => other,
        });
        let image =
            transform::apply_all(image, &corrected.collect::<Vec<_>>()).map_err(self.damaged())?;
        let by_code = || match self.properties.nclx?.primaries {
            9 => Some(ColorProfile::new_bt2020()),
            12 => Some(ColorProfile::new_display_p3()),
            _ => None,
        };
        let primary = self.context.meta.primary;
        Ok(Pixels {
            alpha: self.context.alpha_item(primary).is_ok_and(|alpha| alpha.is_some()),
            profile: if self.properties.icc.is_some() {
                colour::non_srgb_profile(self.properties.icc)
            } else {
                by_code()
            },
            hdr: self.properties.nclx.and_then(|nclx| Hdr::from_code(nclx.transfer)),
            exif: self.context.exif(primary).ok().flatten().map(<[u8]>::to_vec),
            ..Pixels::from_raw(Resolution::new(image.width, image.height), image.data)?
        })
    }

    fn layer(&self, item: u32) -> Result<Av1Layer> {
        let grid = self.context.grid(item).map_err(self.damaged())?;
        let (columns, rows, tiles) =
            grid.map_or((1, 1, vec![item]), |(grid, tiles)| (grid.columns, grid.rows, tiles));
        let mut stream = Vec::new();
        for tile in tiles {
            stream.extend(TEMPORAL_DELIMITER);
            stream.extend_from_slice(&self.context.item_data(tile).map_err(self.damaged())?);
            if stream.len() > 2 * self.context.file.len() {
                return Err(MediaError::damaged(self.format, "its tiles overlap"));
            }
        }
        let nclx = self.context.props(item).map_err(self.damaged())?.nclx;
        let matrix = nclx.map(|nclx| (nclx.matrix_code, nclx.range == Range::Full));
        Ok(Av1Layer { stream: stream.into(), columns, rows, size: self.coded_size, matrix })
    }
}

pub(super) fn probe(format: Format, bytes: &[u8]) -> Result<ImageFacts> {
    let container = Container::open(format, bytes)?;
    let Resolution { width, height } = container.coded_size;
    let (width, height) =
        transform::transformed_size(width, height, &container.properties.transforms)
            .map_err(container.damaged())?;
    Ok(ImageFacts::still(Resolution::new(width, height)))
}

pub(super) fn decode_heic(bytes: &[u8]) -> Result<Pixels> {
    let container = Container::open(Format::Heic, bytes)?;
    let options = DecodeOptions {
        layout: PixelLayout::Rgba8,
        apply_transforms: false,
        max_pixels: Some(container.coded_size.pixels() * 2 + (1 << 20)),
        ..DecodeOptions::default()
    };
    container.finish(heic_rs::decode(bytes, &options).map_err(container.damaged())?)
}

/// An AVIF's colour layer, and its alpha layer if it has one.
pub(crate) fn avif_layers(bytes: &[u8]) -> Result<(Av1Layer, Option<Av1Layer>)> {
    let container = Container::open(Format::Avif, bytes)?;
    let primary = container.context.meta.primary;
    let alpha = container.context.alpha_item(primary).map_err(container.damaged())?;
    Ok((container.layer(primary)?, alpha.map(|item| container.layer(item)).transpose()?))
}

/// Joins an AVIF's decoded layers, each of them RGBA, and turns the result upright.
pub(crate) fn assemble_avif(
    bytes: &[u8],
    mut colour: Vec<u8>,
    alpha: Option<&[u8]>,
) -> Result<Pixels> {
    let container = Container::open(Format::Avif, bytes)?;
    let Resolution { width, height } = container.coded_size;
    if colour.len() as u64 != container.coded_size.pixels() * 4 {
        return Err(MediaError::damaged(Format::Avif, "its picture is incomplete"));
    }
    for (pixel, alpha) in colour.chunks_exact_mut(4).zip(alpha.unwrap_or_default().chunks_exact(4))
    {
        pixel[3] = alpha[0];
    }
    let image = heic_rs::Image { data: colour, width, height, layout: PixelLayout::Rgba8 };
    container.finish(image)
}
