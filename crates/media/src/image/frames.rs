//! Turns a video's raw frames into pictures, and drops those that repeat the one before.

use image::metadata::Orientation;
use rayon::prelude::*;

use super::pixels::resize;
use super::{Picture, Pixels, encode};
use crate::error::Result;
use crate::facts::Hdr;
use crate::plan::Encoding;
use crate::{Resolution, Source};

/// Frames are compared at this size: coarse enough to hide noise, fine enough to show that one
/// word on a slide has changed.
const THUMBNAIL: Resolution = Resolution { width: 96, height: 96 };
const VISIBLE_CHANGE: u32 = 10;

/// One entry for each frame given; `None` for a near-duplicate.
pub(crate) fn fit(
    frames: &[Source],
    size: Resolution,
    turns: u8,
    hdr: Option<Hdr>,
    encoding: &Encoding,
) -> Result<Vec<Option<Picture>>> {
    let orientation = match turns {
        1 => Orientation::Rotate90,
        2 => Orientation::Rotate180,
        3 => Orientation::Rotate270,
        _ => Orientation::NoTransforms,
    };
    let fit_one = |frame: &Source| {
        let pixels = Pixels { orientation, hdr, ..Pixels::from_raw(size, frame.bytes()?.into())? };
        Ok((resize(&pixels.rgba, THUMBNAIL, false)?.into_raw(), encode(pixels, encoding)?))
    };
    let fitted: Vec<(Vec<u8>, Picture)> = frames.par_iter().map(fit_one).collect::<Result<_>>()?;
    let mut last_kept: Option<Vec<u8>> = None;
    let keep_if_new = |(thumbnail, picture): (Vec<u8>, Picture)| {
        // Channels are averaged, since the noise of compression is mostly in the colour.
        let differs = |(before, after): (&[u8], &[u8])| {
            before
                .iter()
                .zip(after)
                .map(|(before, after)| u32::from(before.abs_diff(*after)))
                .sum::<u32>()
                > 3 * VISIBLE_CHANGE
        };
        let changed = |last: &Vec<u8>| last.chunks(4).zip(thumbnail.chunks(4)).any(differs);
        last_kept.as_ref().is_none_or(changed).then(|| {
            last_kept = Some(thumbnail);
            picture
        })
    };
    Ok(fitted.into_iter().map(keep_if_new).collect())
}
