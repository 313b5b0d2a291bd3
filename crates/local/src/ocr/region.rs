//! A slanted rectangle in a picture, and the pixels under it.

use std::f32::consts::PI;

use damda_core::Bounds;
use image::{Rgb, RgbImage};

/// Lines of text run along its width.
#[derive(Debug, Clone, Copy)]
pub(super) struct Region {
    pub(super) centre: (f32, f32),
    pub(super) width: f32,
    pub(super) height: f32,
    /// The reading direction, in radians clockwise from the picture's `x` axis.
    pub(super) angle: f32,
    /// The factor by which the line is widened before a recognizer reads it.
    pub(super) stretch: f32,
}

/// The same angle, between minus and plus half of `period`.
pub(super) fn wrapped(angle: f32, period: f32) -> f32 {
    angle - (angle / period).round() * period
}

impl Region {
    /// The least region at this angle that holds all of a picture.
    pub(super) fn around(picture: &RgbImage, angle: f32) -> Self {
        let width = picture.width() as f32;
        let height = picture.height() as f32;
        let (sin, cos) = angle.sin_cos();
        Self {
            centre: (width / 2.0, height / 2.0),
            width: width * cos.abs() + height * sin.abs(),
            height: width * sin.abs() + height * cos.abs(),
            angle,
            stretch: 1.0,
        }
    }

    pub(super) fn aspect(&self) -> f32 {
        self.width / self.height
    }

    pub(super) fn upside_down(self) -> Self {
        Self { angle: wrapped(self.angle + PI, 2.0 * PI), ..self }
    }

    /// The picture's point that lies `along` and `down` from the centre.
    pub(super) fn point(&self, along: f32, down: f32) -> (f32, f32) {
        let (sin, cos) = self.angle.sin_cos();
        (self.centre.0 + along * cos - down * sin, self.centre.1 + along * sin + down * cos)
    }

    /// The box around it, as fractions of the picture.
    pub(super) fn bounds_in(&self, picture: &RgbImage) -> Bounds {
        let (sin, cos) = self.angle.sin_cos();
        let across = (self.width * cos.abs() + self.height * sin.abs()) / 2.0;
        let down = (self.width * sin.abs() + self.height * cos.abs()) / 2.0;
        let fraction = |place: f32, side: u32| (place / side as f32).clamp(0.0, 1.0);
        Bounds {
            left: fraction(self.centre.0 - across, picture.width()),
            top: fraction(self.centre.1 - down, picture.height()),
            right: fraction(self.centre.0 + across, picture.width()),
            bottom: fraction(self.centre.1 + down, picture.height()),
        }
    }

    /// Its pixels, level and at this size.
    pub(super) fn cut(&self, picture: &RgbImage, width: u32, height: u32) -> RgbImage {
        let step_along = self.width / width as f32;
        let step_down = self.height / height as f32;
        // Shrinking averages several samples, or thin strokes would fall between them.
        let samples = (step_along.max(step_down) + 0.25).clamp(1.0, 4.0) as u32;
        let origin = self.point(-self.width / 2.0, -self.height / 2.0);
        let (sin, cos) = self.angle.sin_cos();
        RgbImage::from_fn(width, height, |x, y| {
            let mut sum = [0.0; 3];
            for sample in 0..samples * samples {
                let offset = |index: u32| (index as f32 + 0.5) / samples as f32;
                let along = (x as f32 + offset(sample % samples)) * step_along;
                let down = (y as f32 + offset(sample / samples)) * step_down;
                let x = origin.0 + along * cos - down * sin;
                let y = origin.1 + along * sin + down * cos;
                add_bilinear(&mut sum, picture, x - 0.5, y - 0.5);
            }
            Rgb(sum.map(|level| (level / (samples * samples) as f32 + 0.5) as u8))
        })
    }
}

/// Beyond the picture's edge, the edge repeats.
fn add_bilinear(sum: &mut [f32; 3], picture: &RgbImage, x: f32, y: f32) {
    let last_x = picture.width() - 1;
    let last_y = picture.height() - 1;
    let x = x.clamp(0.0, last_x as f32);
    let y = y.clamp(0.0, last_y as f32);
    let left = x as u32;
    let top = y as u32;
    let to_right = x - left as f32;
    let to_bottom = y - top as f32;
    for (column, across) in [(left, 1.0 - to_right), ((left + 1).min(last_x), to_right)] {
        for (row, down) in [(top, 1.0 - to_bottom), ((top + 1).min(last_y), to_bottom)] {
            for (total, level) in sum.iter_mut().zip(picture.get_pixel(column, row).0) {
                *total += f32::from(level) * across * down;
            }
        }
    }
}
