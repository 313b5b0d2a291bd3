//! A decoded picture, and the steps that make it upright and small.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{DynamicImage, RgbaImage, imageops};
use moxcms::ColorProfile;
use rayon::prelude::*;

use super::colour;
use crate::error::Result;
use crate::facts::Hdr;
use crate::{MediaError, Resolution};

/// Each band works out its own filter, so there are few of them.
const ROWS_PER_TASK: u32 = 200;

/// Pixels as they are stored, with the rotation and colour conversion that they still need. Both
/// are applied after shrinking, when there are fewer pixels.
pub(crate) struct Pixels {
    pub(crate) rgba: RgbaImage,
    pub(crate) orientation: Orientation,
    /// Whether the alpha channel may hold anything but 255.
    pub(crate) alpha: bool,
    /// The colour space, unless it is sRGB.
    pub(crate) profile: Option<ColorProfile>,
    /// If it is set, it takes the place of `profile`.
    pub(crate) hdr: Option<Hdr>,
    pub(crate) exif: Option<Vec<u8>>,
    /// What could not be read, if anything.
    pub(crate) loss: Option<String>,
}

pub(super) fn is_sideways(orientation: Orientation) -> bool {
    orientation.to_exif() > 4
}

impl Pixels {
    pub(crate) fn opaque(rgba: RgbaImage) -> Self {
        Self {
            rgba,
            orientation: Orientation::NoTransforms,
            alpha: false,
            profile: None,
            hdr: None,
            exif: None,
            loss: None,
        }
    }

    pub(crate) fn from_raw(size: Resolution, rgba: Vec<u8>) -> Result<Self> {
        let image =
            RgbaImage::from_raw(size.width, size.height, rgba).filter(|_| size.pixels() > 0);
        image
            .map(Self::opaque)
            .ok_or_else(|| MediaError::Decoder("gave an incomplete picture".into()))
    }

    pub(super) fn is_transparent(&self) -> bool {
        self.alpha && self.rgba.pixels().any(|pixel| pixel[3] < 255)
    }

    /// The upright size.
    pub(crate) fn size(&self) -> Resolution {
        Resolution::new(self.rgba.width(), self.rgba.height())
            .transposed_if(is_sideways(self.orientation))
    }

    /// Upright sRGB pixels of the given upright size.
    pub(super) fn render(&self, size: Resolution) -> Result<RgbaImage> {
        let stored = size.transposed_if(is_sideways(self.orientation));
        let mut small = if size == self.size() {
            self.rgba.clone()
        } else {
            resize(&self.rgba, stored, self.alpha)?
        };
        if let Some(hdr) = self.hdr {
            hdr.to_srgb(&mut small);
        } else if let Some(profile) = &self.profile {
            colour::to_srgb(&mut small, profile);
        }
        Ok(upright(small, self.orientation))
    }

    /// Cuts the picture into `count` pieces, top to bottom, that overlap by a few lines of text.
    pub(super) fn strips(self, count: u32) -> Vec<Self> {
        if count <= 1 {
            return vec![self];
        }
        let whole = upright(self.rgba, self.orientation);
        let (width, height) = whole.dimensions();
        let tall = (height.div_ceil(count) + width / 12).min(height);
        let strip = |index: u32| {
            let top = (u64::from(height - tall) * u64::from(index) / u64::from(count - 1)) as u32;
            let rgba = imageops::crop_imm(&whole, 0, top, width, tall).to_image();
            Self {
                alpha: self.alpha,
                profile: self.profile.clone(),
                hdr: self.hdr,
                ..Self::opaque(rgba)
            }
        };
        (0..count).map(strip).collect()
    }
}

fn upright(rgba: RgbaImage, orientation: Orientation) -> RgbaImage {
    let mut image = DynamicImage::ImageRgba8(rgba);
    image.apply_orientation(orientation);
    image.into_rgba8()
}

/// Lanczos resampling.
pub(super) fn resize(source: &RgbaImage, size: Resolution, alpha: bool) -> Result<RgbaImage> {
    let failed =
        |error: &dyn std::error::Error| MediaError::Decoder(format!("could not resize: {error}"));
    let mut resized = RgbaImage::new(size.width, size.height);
    let from = TypedImageRef::<U8x4>::from_buffer(source.width(), source.height(), source)
        .map_err(|error| failed(&error))?;
    // A band's half-resized rows stay in the cache. With alpha, each would copy the whole source.
    let band_rows = if alpha { size.height } else { ROWS_PER_TASK }.max(1);
    let row_bytes = (size.width as usize * 4).max(1);
    let in_source = |row: u32| f64::from(row) * f64::from(source.height()) / f64::from(size.height);
    let bands = resized.par_chunks_mut(band_rows as usize * row_bytes).enumerate();
    bands.try_for_each_init(Resizer::new, |resizer, (index, band)| {
        let (first, rows) = (index as u32 * band_rows, (band.len() / row_bytes) as u32);
        let (top, bottom) = (in_source(first), in_source(first + rows));
        let options = ResizeOptions::new().use_alpha(alpha).crop(
            0.0,
            top,
            source.width().into(),
            bottom - top,
        );
        let mut to = TypedImage::<U8x4>::from_buffer(size.width, rows, band)
            .map_err(|error| failed(&error))?;
        resizer.resize_typed(&from, &mut to, &options).map_err(|error| failed(&error))
    })?;
    Ok(resized)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_leave_no_seam_at_any_height() {
        let stripes = |x: u32, y: u32| [(y % 7 * 40) as u8, x as u8, (y % 251) as u8, 255].into();
        for (from, to) in (330..1200).step_by(19).zip((201..700).step_by(11)).chain([(97, 331)]) {
            let (source, size) = (RgbaImage::from_fn(9, from, stripes), Resolution::new(5, to));
            let [banded, whole] = [false, true].map(|alpha| resize(&source, size, alpha).unwrap());
            assert!(banded.iter().zip(&*whole).all(|(left, right)| left.abs_diff(*right) <= 1));
        }
    }
}
