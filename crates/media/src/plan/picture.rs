//! Plans for pictures: how large, in which format, and in how many pieces.

use damda_core::Limits;
use serde::{Deserialize, Serialize};

use super::PlanContext;
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::{Format, MediaError, Resolution};

/// A screenshot or receipt narrower than this after shrinking has lost its small print.
const LEGIBLE_WIDTH: u32 = 640;
const MAX_STRIPS: u32 = 8;
/// A picture that is compressed below this size is useless, so a small request carries fewer
/// pictures instead.
const MIN_BYTES_PER_PICTURE: u64 = 100_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ImagePlan {
    /// Pages to send, from the first.
    pub(crate) pages: u32,
    /// Overlapping pieces to cut a very tall picture into.
    pub(crate) strips: u32,
    /// Try the original coding without its metadata first.
    pub(crate) keep_coding: bool,
    pub(crate) encoding: Encoding,
}

/// How to turn pixels into a file that the receiver takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub(crate) bounds: Resolution,
    pub(crate) max_pixels: u64,
    pub(crate) max_aspect_ratio: Option<u32>,
    pub(crate) max_bytes: u64,
    /// PNG or else lossless WebP, if the receiver takes either.
    pub(crate) lossless: Option<Format>,
    pub(crate) jpeg: bool,
    /// Drawings and screenshots stay sharp where the bytes allow; photos go to JPEG.
    pub(crate) prefer_lossless: bool,
    pub(crate) quality: u8,
    pub(crate) keep_exif: bool,
    /// Whether transparency is replaced by a backdrop. Most providers would show it as black.
    pub(crate) is_opaque: bool,
}

impl Encoding {
    /// Returns the options for each of `count` pictures that are sent in one request.
    pub(super) fn new(
        context: &PlanContext<'_>,
        limits: &Limits,
        count: u32,
        prefer_lossless: bool,
    ) -> Result<Self> {
        let settings = &context.settings.images;
        let side = limits.max_side.unwrap_or(u32::MAX).min(65_500);
        let share = context
            .accepts
            .max_request_bytes
            .map_or(u64::MAX, |bytes| bytes / u64::from(count.max(1)));
        let encoding = Self {
            bounds: Resolution::new(
                settings.max_resolution.width.min(side),
                settings.max_resolution.height.min(side),
            ),
            max_pixels: limits.max_pixels.unwrap_or(u64::MAX),
            max_aspect_ratio: limits.max_aspect_ratio.map(|ratio| ratio.max(1)),
            max_bytes: limits.byte_limit().min(share),
            lossless: [Format::Png, Format::WebP]
                .into_iter()
                .find(|format| limits.takes(format.mime())),
            jpeg: limits.takes(Format::Jpeg.mime()),
            prefer_lossless,
            quality: settings.resize_quality.clamp(1, 100),
            keep_exif: !settings.strip_exif,
            is_opaque: !context.for_channel(),
        };
        if (encoding.lossless.is_none() && !encoding.jpeg)
            || encoding.bounds.pixels().min(encoding.max_pixels) == 0
        {
            return Err(MediaError::does_not_fit("it takes no JPEG, PNG or WebP of any size"));
        }
        Ok(encoding)
    }

    /// Returns the options for a picture that goes to OCR. A long receipt keeps its width, and a
    /// phone's photo keeps enough pixels for a page of small print.
    pub(crate) fn for_ocr() -> Self {
        Self {
            bounds: Resolution::new(16_000, 16_000),
            max_pixels: 8_000_000,
            max_aspect_ratio: None,
            max_bytes: u64::MAX,
            lossless: None,
            jpeg: true,
            prefer_lossless: false,
            quality: 95,
            keep_exif: false,
            is_opaque: true,
        }
    }

    /// `size` with margins added until it is no longer too thin.
    pub(crate) fn padded(&self, size: Resolution) -> Resolution {
        let ratio = self.max_aspect_ratio.unwrap_or(u32::MAX);
        Resolution::new(
            size.width.max(size.height.div_ceil(ratio)),
            size.height.max(size.width.div_ceil(ratio)),
        )
    }

    /// The largest size of the same shape that fits, margins included; never larger than `size`.
    pub(crate) fn fit(&self, size: Resolution) -> Resolution {
        let width = f64::from(size.width);
        let height = f64::from(size.height);
        let by_area = (self.max_pixels as f64 / self.padded(size).pixels() as f64).sqrt();
        let mut scale = (f64::from(self.bounds.width) / width)
            .min(f64::from(self.bounds.height) / height)
            .min(by_area)
            .min(1.0);
        loop {
            let side = |side: f64| ((side * scale).round() as u32).max(1);
            let fitted = Resolution::new(side(width), side(height));
            let outer = self.padded(fitted);
            if outer.width <= self.bounds.width
                && outer.height <= self.bounds.height
                && outer.pixels() <= self.max_pixels
            {
                return fitted;
            }
            scale *= 0.999;
        }
    }
}

/// How many pictures one file may become.
pub(super) fn max_pictures(context: &PlanContext<'_>, limits: &Limits) -> u32 {
    let by_bytes =
        context.accepts.max_request_bytes.map_or(u64::MAX, |bytes| bytes / MIN_BYTES_PER_PICTURE);
    by_bytes.clamp(1, limits.max_count.unwrap_or(u32::MAX).max(1).into()) as u32
}

pub(super) fn plan(
    context: &PlanContext<'_>,
    limits: &Limits,
    image: &ImageFacts,
) -> Result<ImagePlan> {
    let format = context.format;
    let channel = context.for_channel();
    let prefer_lossless =
        !matches!(format, Format::Jpeg | Format::Heic | Format::Avif | Format::WebP);
    let whole = Encoding::new(context, limits, 1, prefer_lossless)?;
    let most = max_pictures(context, limits);
    let pages = image.pages.min(most);
    let may_cut = !channel && image.pages == 1 && format != Format::Svg;
    let strips = if may_cut { strips(&whole, image.size).min(most) } else { 1 };
    // People should see an animation; models read only a still.
    let suits_audience =
        if channel { !image.deep } else { !image.animated && format != Format::Gif };
    let keep_coding = image.plain
        && suits_audience
        && limits.takes(format.mime())
        && whole.padded(whole.fit(image.size)) == image.size;
    Ok(ImagePlan {
        pages,
        strips,
        keep_coding,
        encoding: Encoding::new(context, limits, pages * strips, prefer_lossless)?,
    })
}

fn strips(encoding: &Encoding, size: Resolution) -> u32 {
    let wanted = size.width.min(LEGIBLE_WIDTH).min(encoding.bounds.width / 2);
    if size.height / size.width < 3 {
        return 1;
    }
    let legible = |count: &u32| {
        encoding.fit(Resolution::new(size.width, size.height.div_ceil(*count))).width >= wanted
    };
    (1..MAX_STRIPS).find(legible).unwrap_or(MAX_STRIPS)
}
