//! Joins glyphs into lines. PDF has no spaces or lines of its own, so they are told from the gaps.

use std::collections::BTreeMap;

use damda_core::{Bounds, TextLine};
use hayro::kurbo::{Affine, Rect};

use super::line_text::{self, WORD_GAP};
use super::marks::PlacedGlyph;
use crate::document::markdown::{Markup, Writer};
use crate::document::model::Text;

/// As fractions of the font's size: a wider gap parts two cells, and a larger shift two lines.
const CELL_GAP: f64 = 1.0;
const LINE_SHIFT: f64 = 0.55;
/// A field's value is taken to be set at no more than this many points.
const FIELD_SIZE: f64 = 11.0;

/// An unbroken run of text: a line, or one cell of a table's row.
pub(super) struct Line {
    pub(super) text: Text,
    /// On the page, once that is turned so that the line is level.
    pub(super) area: Rect,
    pub(super) size: f64,
    /// Its plain words and its area, for sorting.
    pub(super) placed: TextLine,
    /// When it was drawn, among the page's other lines.
    pub(super) order: usize,
}

/// Glyphs that follow each other on one baseline.
struct Run {
    glyphs: Vec<PlacedGlyph>,
    left: f64,
    right: f64,
    /// Those of its largest glyph.
    baseline: f64,
    size: f64,
    order: usize,
}

impl Line {
    fn new(text: Text, area: Rect, size: f64, order: usize) -> Self {
        let bounds = Bounds {
            left: area.x0 as f32,
            top: area.y0 as f32,
            right: area.x1 as f32,
            bottom: area.y1 as f32,
        };
        let placed = TextLine::new(Writer::new(Markup::CurrentWords, &[]).text(&text), bounds);
        Self { text, area, size, placed, order }
    }

    /// A value stands in the middle of a low box, and at the top of a high one.
    pub(super) fn of_field(area: Rect, text: Text) -> Self {
        let size = area.height().clamp(1.0, FIELD_SIZE);
        let middle = area.y0 + (area.height() / 2.0).min(size);
        Self::new(
            text,
            Rect::new(area.x0, middle - 0.6 * size, area.x1, middle + 0.6 * size),
            size,
            usize::MAX,
        )
    }
}

/// `upright` turns the page so that the glyphs run to the right.
pub(super) fn of_glyphs(
    glyphs: Vec<PlacedGlyph>,
    upright: Affine,
    rules: &[Rect],
    links: &[(Rect, String)],
) -> Vec<Line> {
    let turned = rules.iter().map(|rule| upright.transform_rect_bbox(*rule));
    let mut borders: Vec<Rect> = turned.filter(|rule| rule.height() > rule.width()).collect();
    borders.sort_by(|a, b| a.x0.total_cmp(&b.x0));

    let mut runs: Vec<Run> = Vec::new();
    for (order, mut glyph) in glyphs.into_iter().enumerate() {
        glyph.origin = upright * glyph.origin;
        match runs.last_mut() {
            Some(run) if run.glyphs.last().is_some_and(|last| is_overprint(last, &glyph)) => {}
            Some(run) if run.takes(glyph.origin.x, glyph.origin.y, glyph.size, &borders) => {
                run.push(glyph)
            }
            _ => runs.push(Run::new(glyph, order)),
        }
    }
    let lines = join(runs, &borders).into_iter().map(|run| {
        let area = Rect::new(
            run.left,
            run.baseline - 0.9 * run.size,
            run.right,
            run.baseline + 0.3 * run.size,
        );
        Line::new(line_text::of(run.glyphs, links), area, run.size, run.order)
    });
    lines.filter(|line| !line.text.is_blank()).collect()
}

/// Joins runs that stand side by side, in whatever order they were drawn.
fn join(mut runs: Vec<Run>, borders: &[Rect]) -> Vec<Run> {
    runs.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut lines: Vec<Run> = Vec::new();
    let mut by_baseline = BTreeMap::<i64, Vec<usize>>::new();
    for mut run in runs {
        let reach = run.size.min(100.0);
        let near = by_baseline.range((run.baseline - reach) as i64..=(run.baseline + reach) as i64);
        let near: Vec<usize> =
            near.flat_map(|(_, lines)| lines.iter().rev().take(3)).copied().collect();
        for line in near.iter().map(|&at| &lines[at]).filter(|line| line.right > run.left) {
            run.glyphs.retain(|glyph| {
                !line.glyphs.iter().rev().take(500).any(|it| is_overprint(it, glyph))
            });
        }
        let Some(first) = run.glyphs.iter().find(|glyph| !glyph.is_space()) else { continue };
        run.left = first.origin.x;
        let takers = near
            .into_iter()
            .filter(|&at| lines[at].takes(run.left, run.baseline, run.size, borders));
        let shift = |at: &usize| (lines[*at].baseline - run.baseline).abs();
        match takers.min_by(|a, b| shift(a).total_cmp(&shift(b))) {
            Some(at) => run.glyphs.into_iter().for_each(|glyph| lines[at].push(glyph)),
            None => {
                by_baseline.entry(run.baseline as i64).or_default().push(lines.len());
                lines.push(run);
            }
        }
    }
    lines
}

/// Bold is sometimes faked by drawing a glyph twice, a hair apart.
fn is_overprint(first: &PlacedGlyph, second: &PlacedGlyph) -> bool {
    first.letters == second.letters
        && (first.origin - second.origin).length() <= (0.1 * first.size).min(0.4 * first.advance)
}

impl Run {
    fn new(glyph: PlacedGlyph, order: usize) -> Self {
        let left = glyph.origin.x;
        let mut run = Self {
            glyphs: Vec::new(),
            left,
            right: left,
            baseline: glyph.origin.y,
            size: glyph.size,
            order,
        };
        run.push(glyph);
        run
    }

    fn takes(&self, left: f64, baseline: f64, size: f64, borders: &[Rect]) -> bool {
        let larger = self.size.max(size);
        let smaller = self.size.min(size);
        let gap = left - self.right;
        // An accent is drawn over the letter before it.
        let overlap = self.glyphs.last().map_or(0.0, |last| last.advance).max(0.3 * smaller) + 0.01;
        let is_parted = || {
            let after = &borders[borders.partition_point(|border| border.x1 < self.right)..];
            let mut between = after.iter().take_while(|border| border.x0 <= left);
            between.any(|border| (border.y0..border.y1).contains(&(baseline - 0.3 * size)))
        };
        (baseline - self.baseline).abs() <= LINE_SHIFT * larger
            && larger <= 2.5 * smaller
            && (-overlap..CELL_GAP * larger).contains(&gap)
            && (gap < WORD_GAP * larger || !is_parted())
    }

    /// Spaces do not lengthen a run, so that a row of them parts two cells.
    fn push(&mut self, glyph: PlacedGlyph) {
        if !glyph.is_space() {
            self.right = self.right.max(glyph.origin.x + glyph.advance);
            if glyph.size > self.size * 1.05 {
                self.size = glyph.size;
                self.baseline = glyph.origin.y;
            }
        }
        self.glyphs.push(glyph);
    }
}

/// The glyphs' words in the order drawn.
pub(super) fn words_of<'a>(glyphs: impl Iterator<Item = &'a PlacedGlyph>) -> String {
    let mut words = String::new();
    let mut end = None;
    for glyph in glyphs {
        if end.is_some_and(|end| glyph.origin.distance(end) > WORD_GAP * glyph.size) {
            words.push(' ');
        }
        words.push_str(&glyph.letters);
        end = Some(glyph.origin + glyph.direction * glyph.advance);
    }
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}
