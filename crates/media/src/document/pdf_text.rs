//! Rebuilds a PDF page's text from where its glyphs are drawn.
//!
//! Glyphs are taken in drawing order, which keeps columns apart. PDF has no spaces or lines of its
//! own, so they are inferred from the gaps.

use damda_core::{Bounds, TextLine};
use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Point, Rect, Vec2};

/// Glyph space has a thousand units to the font's size.
const EM: f64 = 1000.0;
/// The gaps are fractions of the font's size.
const WORD_GAP: f64 = 0.15;
const LINE_GAP: f64 = 0.6;
const CELL_GAP: f64 = 1.0;
/// A scan may carry a page number or a scanner's stamp, which is not its text.
const STAMP_LETTERS: usize = 60;

pub(super) enum PageContent {
    /// `lines` holds the same text as `text`, in pieces with their positions.
    Text {
        text: String,
        lines: Vec<TextLine>,
    },
    /// The page shows something, but has no usable text.
    Drawn,
    Blank,
}

#[derive(Default)]
struct Collector {
    text: String,
    lines: Vec<TextLine>,
    last: Option<Placed>,
    glyphs: usize,
    unmapped: usize,
    drew: bool,
    picture_area: f64,
}

struct Placed {
    origin: Point,
    end: Point,
    direction: Vec2,
    size: f64,
    letters: String,
}

pub(super) fn extract<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> PageContent {
    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let to_page = Affine::new(page.initial_transform(true).as_coeffs());
    let mut found = Collector::default();
    interpret_page(
        page,
        &mut Context::new(to_page, area, cache, page.xref(), InterpreterSettings::default()),
        &mut found,
    );

    let letters = found.text.chars().filter(|c| c.is_alphanumeric()).count();
    let is_scan = found.picture_area > area.area() / 2.0 && letters < STAMP_LETTERS;
    if letters > 0 && !is_scan && found.unmapped * 3 < found.glyphs {
        let text = found.text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let on_page = |mut line: TextLine| {
            let Bounds { left, top, right, bottom } = line.upright;
            line.bounds = Some(Bounds {
                left: (left / width).clamp(0.0, 1.0),
                top: (top / height).clamp(0.0, 1.0),
                right: (right / width).clamp(0.0, 1.0),
                bottom: (bottom / height).clamp(0.0, 1.0),
            });
            line.text.truncate(line.text.trim_end().len());
            line
        };
        PageContent::Text { text, lines: found.lines.into_iter().map(on_page).collect() }
    } else if found.drew || found.glyphs > 0 {
        PageContent::Drawn
    } else {
        PageContent::Blank
    }
}

impl Collector {
    fn place(&mut self, next: Placed) {
        let start = self.text.len();
        if let Some(last) = &self.last {
            let gap = next.origin - last.end;
            let size = last.size.max(next.size);
            // Bold is sometimes faked by drawing a glyph twice.
            if next.letters == last.letters && (next.origin - last.origin).length() < 0.1 * size {
                return;
            }
            if gap.cross(last.direction).abs() > LINE_GAP * size {
                self.text.push('\n');
            } else if !(-2.0 * size..WORD_GAP * size).contains(&gap.dot(last.direction))
                && !self.text.ends_with(' ')
                && next.letters != " "
            {
                self.text.push(' ');
            }
        }
        self.text.push_str(&next.letters);
        self.extend_lines(start, &next);
        self.last = Some(next);
    }

    /// Adds the text from `start` on to the last line, or begins a line after a wide gap.
    fn extend_lines(&mut self, start: usize, next: &Placed) {
        let added = &self.text[start..];
        let area = Rect::from_points(next.origin, next.end);
        let bounds = Bounds {
            left: area.x0 as f32,
            top: (area.y0 - 0.9 * next.size) as f32,
            right: area.x1 as f32,
            bottom: (area.y1 + 0.3 * next.size) as f32,
        };
        let is_near = |line: &&mut TextLine| {
            let gap = f64::from(bounds.left - line.upright.right) / next.size;
            !added.starts_with('\n') && (-2.0..CELL_GAP).contains(&gap)
        };
        match self.lines.last_mut().filter(is_near) {
            Some(line) if added.trim().is_empty() => line.text.push(' '),
            Some(line) => {
                line.text.push_str(added);
                line.upright = line.upright.union(bounds);
            }
            None if added.trim().is_empty() => {}
            None => self.lines.push(TextLine::new(added.trim_start(), bounds)),
        }
    }
}

fn letters(glyph: &Glyph<'_>) -> Option<String> {
    let letters = match glyph.as_unicode()? {
        BfString::Char(ligature @ '\u{fb00}'..='\u{fb04}') => {
            ["ff", "fi", "fl", "ffi", "ffl"][ligature as usize - 0xfb00].into()
        }
        BfString::Char(space) if space.is_whitespace() => " ".into(),
        BfString::Char(letter) => letter.to_string(),
        BfString::String(letters) => letters,
    };
    let meaningless = |c: char| c.is_control() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fffd}');
    (!letters.contains(meaningless)).then_some(letters)
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            self.glyphs += 1;
            let Some(letters) = letters(glyph) else {
                self.unmapped += 1;
                continue;
            };
            let advance = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let step = match run.writing_mode() {
                WritingMode::Horizontal => {
                    Point::new(advance.map_or(EM / 2.0, f64::from).max(1.0), 0.0)
                }
                WritingMode::Vertical => Point::new(0.0, -EM),
            };
            let to_page = props.transform * glyph.transform();
            let origin = to_page * Point::ZERO;
            let end = to_page * step;
            let size = (to_page * Point::new(0.0, EM) - origin).length();
            self.place(Placed {
                origin,
                end,
                direction: (end - origin).normalize(),
                size,
                letters,
            });
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.drew = true;
        self.picture_area += props.transform.determinant().abs()
            * f64::from(image.width())
            * f64::from(image.height());
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.drew = true;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}

    fn pop_transparency_group(&mut self) {}
}
