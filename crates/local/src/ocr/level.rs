//! Undoes a page's rotation, skew and curl, so that the lines of one row get the same vertical
//! position.

use damda_core::Bounds;

use super::detect::LONG_ASPECT;
use super::region::{Region, wrapped};

/// A line's slant counts for others up to about this many line heights above and below it.
const REACH: f32 = 5.0;
/// A line that slants more than this against the page is a stamp or a remark in the margin.
const MAX_SLANT: f32 = 0.25;

/// Each line's box on the level page.
pub(super) fn level(lines: &[Region]) -> Vec<Bounds> {
    let weight = |line: &Region| line.aspect().powi(2);
    let sine: f32 = lines.iter().map(|line| weight(line) * line.angle.sin()).sum();
    let cosine: f32 = lines.iter().map(|line| weight(line) * line.angle.cos()).sum();
    let page_angle = sine.atan2(cosine);
    let (sin, cos) = page_angle.sin_cos();
    let turn = |line: &Region| {
        let (x, y) = line.centre;
        let angle = wrapped(line.angle - page_angle, std::f32::consts::TAU);
        Region { centre: (x * cos + y * sin, y * cos - x * sin), angle, ..*line }
    };
    let turned: Vec<Region> = lines.iter().map(turn).collect();
    let is_guide = |line: &&Region| line.aspect() >= LONG_ASPECT && line.angle.abs() < MAX_SLANT;
    let guides: Vec<&Region> = turned.iter().filter(is_guide).collect();
    let middle = turned.iter().map(|line| line.centre.0).sum::<f32>() / turned.len() as f32;
    let boxed = |line: &Region| {
        // This starting weight makes the page's own direction apply where no long line is near.
        let mut weights = 30.0;
        let mut slants = 0.0;
        for guide in &guides {
            let distance = (guide.centre.1 - line.centre.1) / (REACH * guide.height);
            let share = weight(guide) / (1.0 + distance.powi(4));
            weights += share;
            slants += share * guide.angle;
        }
        let (x, y) = line.centre;
        let y = y - slants / weights * (x - middle);
        Bounds {
            left: x - line.width / 2.0,
            top: y - line.height / 2.0,
            right: x + line.width / 2.0,
            bottom: y + line.height / 2.0,
        }
    };
    turned.iter().map(boxed).collect()
}
