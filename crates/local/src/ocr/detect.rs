//! Finds lines of text with a DB network, which marks the core of each line.

use std::f32::consts::{FRAC_PI_2, PI};
use std::path::Path;

use image::RgbImage;
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};

use super::onnx::{Network, WEIGHTS};
use super::region::{Region, wrapped};
use crate::error::Result;
use crate::resident::{Cancellation, Load};

/// These five values are the ones that PP-OCRv6's authors use.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const PIXEL_THRESHOLD: f32 = 0.2;
const LINE_THRESHOLD: f32 = 0.45;
const UNCLIP_RATIO: f32 = 1.4;
const MIN_PIXELS: usize = 12;
/// The network halves a picture five times.
const STRIDE: f32 = 32.0;
const USUAL_PIXELS: f32 = 900_000.0;
/// The size for a page whose lines are less than `SMALL_PRINT` pixels high at the usual size.
const MAX_PIXELS: f32 = 2_600_000.0;
const SMALL_PRINT: f32 = 15.0;
const MAX_ENLARGEMENT: f32 = 2.0;
/// Past this slant, in radians, neighbouring lines run together, so the page is levelled first.
const STEEP: f32 = 0.1;
/// A region with a lower aspect ratio is too short to show the direction of its text.
pub(super) const LONG_ASPECT: f32 = 3.0;

pub(super) struct Detector(Network);

impl Load for Detector {
    const FAMILY: &'static str = "PP-OCR";
    const ARCHITECTURES: &'static [&'static str] = &[];
    const FILES: &'static [&'static str] = &[WEIGHTS];

    fn load(folder: &Path) -> Result<Self> {
        Network::load(folder).map(Self)
    }
}

impl Detector {
    /// The lines, which all point one way. That way may still be upside down.
    pub(super) fn find_lines(
        &self,
        picture: &RgbImage,
        cancellation: &Cancellation,
    ) -> Result<Vec<Region>> {
        let whole = Region::around(picture, 0.0);
        let mut lines = self.regions(picture, whole, USUAL_PIXELS)?;
        let mut heights: Vec<f32> = lines.iter().map(|line| line.height).collect();
        heights.sort_by(f32::total_cmp);
        let scale = scale_for(whole, USUAL_PIXELS);
        let is_small = scale < MAX_ENLARGEMENT
            && heights.get(heights.len() / 2).is_some_and(|height| height * scale < SMALL_PRINT);
        let angle = main_angle(&lines);
        if is_small || angle.abs() > STEEP {
            cancellation.check()?;
            let level = Region::around(picture, angle);
            let growth = level.width * level.height / (whole.width * whole.height);
            let pixels = if is_small { MAX_PIXELS } else { USUAL_PIXELS * growth };
            lines = self.regions(picture, level, pixels.min(MAX_PIXELS))?;
        }
        Ok(lines.into_iter().map(|line| aligned_with_page(line, angle)).collect())
    }

    fn regions(&self, picture: &RgbImage, view: Region, pixels: f32) -> Result<Vec<Region>> {
        let scale = scale_for(view, pixels);
        let side = |side: f32| (side * scale / STRIDE).ceil().max(1.0) * STRIDE;
        let width = side(view.width);
        let height = side(view.height);
        let view = Region { width: width / scale, height: height / scale, ..view };
        let scores: NdTensor<f32, 4> =
            self.0.run(&view.cut(picture, width as u32, height as u32), |channel, level| {
                (level - MEAN[channel]) / DEVIATION[channel]
            })?;
        let in_picture = |core: Region| {
            let margin = UNCLIP_RATIO * core.width * core.height / (core.width + core.height);
            Region {
                centre: view.point(
                    (core.centre.0 - width / 2.0) / scale,
                    (core.centre.1 - height / 2.0) / scale,
                ),
                width: (core.width + margin) / scale,
                height: (core.height + margin) / scale,
                angle: core.angle + view.angle,
                ..core
            }
        };
        let is_inside = |line: &Region| {
            (0.0..picture.width() as f32).contains(&line.centre.0)
                && (0.0..picture.height() as f32).contains(&line.centre.1)
        };
        Ok(cores(scores.slice((0, 0))).into_iter().map(in_picture).filter(is_inside).collect())
    }
}

fn scale_for(view: Region, pixels: f32) -> f32 {
    (pixels / (view.width * view.height)).sqrt().min(MAX_ENLARGEMENT)
}

/// The rectangle around each patch of high scores.
fn cores(scores: NdTensorView<f32, 2>) -> Vec<Region> {
    let mut unvisited = scores.map(|&score| score > PIXEL_THRESHOLD);
    let mut cores = Vec::new();
    for start in scores.indices() {
        let mut patch = Vec::new();
        let mut pending = Vec::from_iter(unvisited[start].then_some(start));
        while let Some([y, x]) = pending.pop() {
            if unvisited.get_mut([y, x]).is_some_and(std::mem::take) {
                patch.push([y, x]);
                pending.extend([
                    [y.wrapping_sub(1), x],
                    [y + 1, x],
                    [y, x.wrapping_sub(1)],
                    [y, x + 1],
                ]);
            }
        }
        let total: f32 = patch.iter().map(|&pixel| scores[pixel]).sum();
        if patch.len() >= MIN_PIXELS && total >= LINE_THRESHOLD * patch.len() as f32 {
            cores.push(around_patch(&patch));
        }
    }
    cores
}

/// A long patch runs along its principal axis. (`rten-imageproc` has `min_area_rect`, but its convex
/// hull goes wrong on long thin shapes, and whole lines are lost.)
fn around_patch(patch: &[[usize; 2]]) -> Region {
    let points = || patch.iter().map(|&[y, x]| (x as f32 + 0.5, y as f32 + 0.5));
    let mean = |of: &dyn Fn(f32, f32) -> f32| {
        (points().map(|(x, y)| f64::from(of(x, y))).sum::<f64>() / patch.len() as f64) as f32
    };
    let centre = (mean(&|x, _| x), mean(&|_, y| y));
    let spread = mean(&|x, y| (x - centre.0).powi(2) - (y - centre.1).powi(2));
    let covariance = mean(&|x, y| (x - centre.0) * (y - centre.1));
    let at_angle = |angle: f32| {
        let (sin, cos) = angle.sin_cos();
        let extent = |(to_x, to_y): (f32, f32)| {
            let places = points().map(|(x, y)| (x - centre.0) * to_x + (y - centre.1) * to_y);
            places.fold((0.0_f32, 0.0_f32), |(least, most), place| {
                (least.min(place), most.max(place))
            })
        };
        let (left, right) = extent((cos, sin));
        let (top, bottom) = extent((-sin, cos));
        let region = Region {
            centre,
            width: right - left + 1.0,
            height: bottom - top + 1.0,
            angle,
            stretch: 1.0,
        };
        Region { centre: region.point((left + right) / 2.0, (top + bottom) / 2.0), ..region }
    };
    let along_axis = at_angle((2.0 * covariance).atan2(spread) / 2.0);
    if along_axis.aspect() >= LONG_ASPECT { along_axis } else { at_angle(0.0) }
}

fn quarter_turned(region: Region) -> Region {
    Region { width: region.height, height: region.width, angle: region.angle + FRAC_PI_2, ..region }
}

/// The direction of most of the text, within a quarter turn of level.
fn main_angle(lines: &[Region]) -> f32 {
    let long = || lines.iter().filter(|line| line.aspect() >= LONG_ASPECT);
    // Doubling an angle makes a line and its reverse count as one direction.
    let sine: f32 = long().map(|line| line.width * (2.0 * line.angle).sin()).sum();
    let cosine: f32 = long().map(|line| line.width * (2.0 * line.angle).cos()).sum();
    if long().next().is_none() { 0.0 } else { sine.atan2(cosine) / 2.0 }
}

/// Aligns a line with the page's direction. A lone digit is taller than it is wide, so its own axis
/// would mislead.
fn aligned_with_page(line: Region, page_angle: f32) -> Region {
    let is_across = wrapped(line.angle - page_angle, PI).abs() > PI / 4.0;
    let line = if is_across && line.aspect() < LONG_ASPECT { quarter_turned(line) } else { line };
    let slant = wrapped(line.angle - page_angle, PI);
    let is_square = line.aspect() < 1.5;
    Region { angle: page_angle + if is_square { 0.0 } else { slant }, ..line }
}
