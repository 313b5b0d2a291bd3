//! Colour profiles. Models and most chat apps ignore them, so pixels are converted to sRGB.

use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};
use rayon::prelude::*;

/// The RGB profile in `icc`, unless it is sRGB in effect or cannot be read.
pub(super) fn non_srgb_profile(icc: Option<&[u8]>) -> Option<ColorProfile> {
    let profile = ColorProfile::new_from_slice(icc?)
        .ok()
        .filter(|profile| profile.color_space == DataColorSpace::Rgb)?;
    let probes = [[200, 60, 60, 255], [60, 200, 60, 255], [60, 60, 200, 255], [128, 128, 128, 255]];
    let mut converted = probes;
    to_srgb(converted.as_flattened_mut(), &profile);
    let moved = probes
        .as_flattened()
        .iter()
        .zip(converted.as_flattened())
        .any(|(before, after)| before.abs_diff(*after) > 2);
    moved.then_some(profile)
}

/// A profile that gives no transform leaves the pixels as they are, as viewers do.
pub(super) fn to_srgb(rgba: &mut [u8], profile: &ColorProfile) {
    let srgb = ColorProfile::new_srgb();
    if let Ok(transform) = profile.create_transform_8bit(
        Layout::Rgba,
        &srgb,
        Layout::Rgba,
        TransformOptions::default(),
    ) {
        rgba.par_chunks_mut(1 << 18).for_each(|chunk| {
            let original = chunk.to_vec();
            let _ = transform.transform(&original, chunk);
        });
    }
}

/// Turns amounts of ink into opaque RGBA, by the printer's profile if there is one.
pub(super) fn cmyk_to_rgba(inks: &mut [u8], icc: Option<&[u8]>) {
    let profile = icc.and_then(|icc| ColorProfile::new_from_slice(icc).ok());
    let transform =
        profile.filter(|profile| profile.color_space == DataColorSpace::Cmyk).and_then(|profile| {
            profile
                .create_transform_8bit(
                    Layout::Rgba,
                    &ColorProfile::new_srgb(),
                    Layout::Rgb,
                    TransformOptions::default(),
                )
                .ok()
        });
    inks.par_chunks_mut(1 << 18).for_each(|chunk| {
        let mut rgb = vec![0; chunk.len() / 4 * 3];
        let profiled = transform
            .as_ref()
            .is_some_and(|transform| transform.transform(chunk, &mut rgb).is_ok());
        for (pixel, &converted) in
            chunk.as_chunks_mut::<4>().0.iter_mut().zip(rgb.as_chunks::<3>().0)
        {
            let unprofiled =
                |ink: u8| (u32::from(255 - ink) * u32::from(255 - pixel[3]) / 255) as u8;
            let [red, green, blue] =
                if profiled { converted } else { [pixel[0], pixel[1], pixel[2]].map(unprofiled) };
            *pixel = [red, green, blue, 255];
        }
    });
}
