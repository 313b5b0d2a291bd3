//! Records what a page draws: glyphs, rules, filled areas and pictures.

use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, CacheKey, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, Paint,
    SoftMask,
};
use hayro::kurbo::{BezPath, PathEl, PathSeg, Point, Rect, Shape, Vec2};
use unicode_normalization::UnicodeNormalization;

use crate::document::symbol::SymbolFont;

/// Glyph space has a thousand units to the font's size.
const EM: f64 = 1000.0;
/// A filled rectangle up to this thick, in points, is a line.
const RULE_THICKNESS: f64 = 2.5;
pub(super) const UNREADABLE: &str = "\u{fffd}";

pub(super) type Colour = [u8; 4];

pub(super) struct PlacedGlyph {
    pub(super) letters: String,
    pub(super) origin: Point,
    pub(super) advance: f64,
    pub(super) direction: Vec2,
    pub(super) size: f64,
    /// `None` for a pattern. Text that is not painted is clear.
    pub(super) colour: Option<Colour>,
    /// Whether it is outside the page or the clip.
    pub(super) is_cropped: bool,
    /// How many areas had been filled when it was drawn.
    pub(super) fills_before: usize,
    pub(super) is_hidden: bool,
    pub(super) is_struck: bool,
    /// An index into the page's links.
    pub(super) link: Option<usize>,
}

pub(super) struct Fill {
    pub(super) area: Rect,
    /// `None` for a picture or a pattern.
    pub(super) colour: Option<Colour>,
    /// Whether it is an opaque rectangle, which hides all that was drawn in its area.
    pub(super) is_cover: bool,
}

#[derive(Default)]
pub(super) struct Marks {
    pub(super) glyphs: Vec<PlacedGlyph>,
    /// Level and upright lines.
    pub(super) rules: Vec<Rect>,
    pub(super) fills: Vec<Fill>,
    /// Each picture's area and identity.
    pub(super) pictures: Vec<(Rect, u128)>,
    /// The curves and slanted lines, counted, and the area that they span.
    pub(super) curves: (usize, Option<Rect>),
    /// The page, and then each clip within the one before.
    clips: Vec<Rect>,
    /// For each open transparency group, whether what is in it lets the page show through.
    groups: Vec<bool>,
}

impl PlacedGlyph {
    /// The middle of a small letter.
    pub(super) fn centre(&self) -> Point {
        let up = Vec2::new(self.direction.y, -self.direction.x);
        self.origin + self.direction * self.advance / 2.0 + up * 0.3 * self.size
    }

    pub(super) fn is_space(&self) -> bool {
        self.letters.trim().is_empty()
    }
}

impl Marks {
    pub(super) fn new(page: Rect) -> Self {
        Self { clips: vec![page], ..Self::default() }
    }

    fn clip(&self) -> Rect {
        self.clips.last().copied().unwrap_or_default()
    }
}

fn colour_of(paint: &Paint<'_>) -> Option<Colour> {
    match paint {
        Paint::Color(colour) => Some(colour.to_rgba().to_rgba8()),
        Paint::Pattern(_) => None,
    }
}

fn letters(glyph: &Glyph<'_>) -> String {
    let mut letters = match glyph.as_unicode() {
        Some(BfString::Char(letter)) => letter.to_string(),
        Some(BfString::String(letters)) => letters,
        None => UNREADABLE.into(),
    };
    if letters.is_ascii() && !letters.contains(|c: char| c.is_control()) {
        return letters;
    }
    if let (Glyph::Outline(outline), Some(private @ '\u{f020}'..='\u{f0ff}')) =
        (glyph, letters.chars().next())
    {
        let name = outline.font_data().and_then(|font| font.postscript_name);
        let font = name.and_then(|name| SymbolFont::named(&name));
        let is_bullet = matches!(private, '\u{f0b7}' | '\u{f0a7}');
        letters = font
            .map_or(if is_bullet { '•' } else { private }, |font| font.character(private))
            .into();
    }
    let is_meaningless = |c: char| c.is_control() || ('\u{e000}'..='\u{f8ff}').contains(&c);
    // Ligatures, the joined forms of Arabic, and radicals that stand in for Chinese characters.
    let is_variant = |c: char| matches!(c, '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fdf}');
    match letters {
        _ if letters.trim().is_empty() => " ".into(),
        _ if letters.contains(is_meaningless) => match glyph {
            Glyph::Outline(outline) if outline.outline().is_empty() => " ".into(),
            _ => UNREADABLE.into(),
        },
        _ if letters.contains(is_variant) => letters.nfkc().collect(),
        _ => letters,
    }
}

impl<'a> Device<'a> for Marks {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let colour = if matches!(mode, DrawMode::Invisible) {
            Some([0; 4])
        } else {
            colour_of(&props.paint)
        };
        let first = self.glyphs.len();
        let mut is_type_3 = false;
        for glyph in run.glyphs() {
            let advance = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => {
                    is_type_3 = true;
                    drawn.advance_width()
                }
            };
            let (step, length) = match run.writing_mode() {
                WritingMode::Horizontal => {
                    (Point::new(1.0, 0.0), advance.map_or(EM / 2.0, f64::from))
                }
                WritingMode::Vertical => (Point::new(0.0, -1.0), EM),
            };
            let to_page = props.transform * glyph.transform();
            let origin = to_page * Point::ZERO;
            let step = to_page * step - origin;
            let mut placed = PlacedGlyph {
                letters: letters(glyph),
                origin,
                advance: step.length() * length.abs(),
                direction: step.normalize(),
                size: (to_page * Point::new(0.0, EM) - origin).length(),
                colour,
                is_cropped: false,
                fills_before: self.fills.len(),
                is_hidden: false,
                is_struck: false,
                link: None,
            };
            // A mark that is put over a line may stand just outside a tight clip.
            let margin = placed.size.min(4.0) / 2.0;
            placed.is_cropped = !self.clip().inflate(margin, margin).contains(origin)
                && !self.clip().contains(placed.centre());
            if placed.centre().is_finite() && placed.size > 0.0 {
                self.glyphs.push(placed);
            }
        }
        // Such a font has units of its own, so its size is told from the widths of its glyphs.
        let added = &mut self.glyphs[first..];
        let mean = added.iter().map(|glyph| glyph.advance).sum::<f64>() / added.len() as f64;
        if is_type_3 && mean > 0.0 {
            for glyph in added.iter_mut().filter(|glyph| !(mean..mean * 4.0).contains(&glyph.size))
            {
                glyph.size = mean * 2.0;
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let area = props.transform.transform_rect_bbox(pixels).intersect(self.clip());
        if area.width().min(area.height()) <= RULE_THICKNESS {
            return self.rules.push(area);
        }
        self.pictures.push((area, image.cache_key()));
        self.fills.push(Fill { area, colour: None, is_cover: false });
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let path = props.transform * path;
        let area = path.bounding_box().intersect(self.clip());
        let colour = colour_of(&props.paint);
        let is_filled = matches!(mode, DrawMode::Fill(_) | DrawMode::FillAndStroke(..));
        if matches!(mode, DrawMode::Invisible) || area.width().max(area.height()) <= 0.0 {
            return;
        }
        let straight = |segment: PathSeg| match segment {
            PathSeg::Line(line) => {
                Some(line.bounding_box()).filter(|it| it.width().min(it.height()) < 0.5)
            }
            _ => None,
        };
        let curves = path.segments().filter(|segment| straight(*segment).is_none()).count();
        if curves > 0 {
            self.curves =
                (self.curves.0 + curves, Some(self.curves.1.map_or(area, |all| all.union(area))));
        }
        if is_filled && area.width().min(area.height()) <= RULE_THICKNESS {
            self.rules.push(area);
        } else if is_filled {
            let is_one_shape =
                path.iter().filter(|it| matches!(it, PathEl::MoveTo(_))).count() == 1;
            let is_opaque = colour.is_some_and(|colour| colour[3] == 255)
                && props.soft_mask.is_none()
                && props.blend_mode == BlendMode::Normal
                && !self.groups.contains(&true);
            // The clip is known only by its bounds, so a clipped rectangle may be any shape.
            let is_cover = is_opaque
                && is_one_shape
                && curves == 0
                && path.elements().len() <= 6
                && area == path.bounding_box();
            self.fills.push(Fill { area, colour, is_cover });
        }
        if !matches!(mode, DrawMode::Fill(_)) {
            self.rules.extend(path.segments().filter_map(straight));
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.clips.push(self.clip().intersect(clip.path.bounding_box()));
    }

    fn pop_clip(&mut self) {
        self.clips.truncate(self.clips.len().max(2) - 1);
    }

    fn push_transparency_group(
        &mut self,
        opacity: f32,
        mask: Option<SoftMask<'a>>,
        blend: BlendMode,
    ) {
        self.groups.push(opacity < 1.0 || mask.is_some() || blend != BlendMode::Normal);
    }

    fn pop_transparency_group(&mut self) {
        self.groups.pop();
    }
}
