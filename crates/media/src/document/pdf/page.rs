//! Reads one page: which of its glyphs are seen, what they say, and whether more has to be seen.

use std::collections::BTreeMap;

use damda_core::{Bounds, TextLine};
use hayro::hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, RenderContent, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, Rect};

use super::annotations::{self, Annotations};
use super::blocks;
use super::lines::{self, Line};
use super::marks::{Colour, Marks, PlacedGlyph, UNREADABLE};
use crate::document::markdown::{Markup, Writer};
use crate::document::model::Block;

/// A scan may carry a typed stamp or footer, which is not its text.
const STAMP_LETTERS: usize = 600;
/// Less of the page than this is an icon or an ornament.
const FIGURE_SHARE: f64 = 0.02;
/// Rounded frames have fewer curves than this, and diagrams and outlined letters have more.
const FIGURE_CURVES: usize = 24;
const FIGURE_BARS: usize = 3;
/// With more filled areas or rules than this, a page is a drawing, and none is tested against text.
const MAX_SHAPES: usize = 5000;

#[derive(Default)]
pub(super) struct ReadPage {
    pub(super) blocks: Vec<Block>,
    /// The words that hold now, with their places.
    pub(super) lines: Vec<TextLine>,
    pub(super) is_scan: bool,
    pub(super) has_drawing: bool,
    /// The identities of its pictures, unless they are small.
    pub(super) pictures: Vec<u128>,
}

pub(super) fn read<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> ReadPage {
    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let to_page = Affine::new(page.initial_transform(true).as_coeffs());
    let settings =
        InterpreterSettings { render_content: RenderContent::PAGE, ..Default::default() };
    let mut marks = Marks::new(area);
    interpret_page(
        page,
        &mut Context::new(to_page, area, cache, page.xref(), settings),
        &mut marks,
    );
    let annotations = annotations::read(page, to_page);

    let mut read = what_needs_seeing(&mut marks, area);
    read.has_drawing |= annotations.has_drawing;
    label_glyphs(&mut marks, &annotations);
    let notes = annotations.notes.iter().map(|(label, words, areas)| {
        let marked =
            marks.glyphs.iter().filter(|glyph| areas.iter().any(|it| it.contains(glyph.centre())));
        annotations::note(label, words, &lines::words_of(marked))
    });
    let notes: Vec<Block> = notes.collect();

    // Text that runs in another direction, and hidden text, are laid out apart from the rest.
    let mut groups = BTreeMap::<_, Vec<PlacedGlyph>>::new();
    for glyph in marks.glyphs {
        let angle = (glyph.direction.atan2().to_degrees() / 10.0).round() as i32 * 10;
        groups.entry((glyph.is_hidden, angle.rem_euclid(360))).or_default().push(glyph);
    }
    groups.entry((false, 0)).or_default();
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|((is_hidden, _), glyphs)| (*is_hidden, std::cmp::Reverse(glyphs.len())));
    for ((is_hidden, angle), glyphs) in groups {
        let upright = Affine::rotate(-f64::from(angle).to_radians());
        let mut lines = lines::of_glyphs(glyphs, upright, &marks.rules, &annotations.links);
        if !is_hidden && angle == 0 {
            lines.extend(
                annotations.fields.iter().map(|(area, text)| Line::of_field(*area, text.clone())),
            );
        }
        let rows = blocks::in_reading_order(lines);
        if !is_hidden {
            add_lines(&mut read.lines, &rows, upright.inverse(), area);
        }
        let blocks = blocks::of_rows(rows);
        read.blocks.extend(if is_hidden {
            vec![Block::note("hidden or cropped", blocks)]
        } else {
            blocks
        });
    }
    read.blocks.extend(notes);
    read
}

/// Also drops a text layer that is junk, and brings out one that OCR laid over a picture.
fn what_needs_seeing(marks: &mut Marks, page: Rect) -> ReadPage {
    let share = |area: Rect| area.area() / page.area();
    let pictured: f64 = marks.pictures.iter().map(|(area, _)| share(*area)).sum();
    let is_clear = |glyph: &PlacedGlyph| glyph.colour.is_some_and(|colour| colour[3] == 0);
    let lies_on_picture = |glyph: &PlacedGlyph| {
        marks.pictures.iter().take(MAX_SHAPES).any(|(area, _)| area.contains(glyph.centre()))
    };
    let is_ocr_layer = |glyph: &PlacedGlyph| is_clear(glyph) && lies_on_picture(glyph);
    let layer = lines::words_of(marks.glyphs.iter().filter(|glyph| is_ocr_layer(glyph)));
    let printed =
        || marks.glyphs.iter().filter(|it| !it.is_space() && !is_clear(it) && !it.is_cropped);
    let letters = printed().count();
    let unreadable = printed().filter(|glyph| glyph.letters == UNREADABLE).count();
    let is_garbled = unreadable * 3 > letters;
    let has_junk_layer = is_junk(&layer);
    let mut glyphs = std::mem::take(&mut marks.glyphs);
    glyphs.retain(|glyph| if is_ocr_layer(glyph) { !has_junk_layer } else { !is_garbled });
    glyphs.iter_mut().filter(|glyph| is_ocr_layer(glyph)).for_each(|glyph| glyph.colour = None);
    marks.glyphs = glyphs;

    let (curves, curved_area) = marks.curves;
    let holds_no_text =
        |area: Rect| !marks.glyphs.iter().any(|glyph| area.contains(glyph.centre()));
    let coloured = marks
        .fills
        .iter()
        .filter(|fill| fill.colour.is_some_and(|it| it[..3].iter().any(|&c| c < 200)));
    let bars = coloured
        .take(MAX_SHAPES)
        .filter(|fill| share(fill.area) > 0.001 && holds_no_text(fill.area));
    let bars: Vec<Rect> = bars.take(FIGURE_BARS).map(|fill| fill.area).collect();
    let shows_anything = curves + marks.pictures.len() > 0
        || marks.fills.iter().any(|it| it.colour != Some([255; 4]));
    let mut pictures: Vec<u128> =
        marks.pictures.iter().filter(|_| pictured >= FIGURE_SHARE).map(|it| it.1).collect();
    pictures.sort_unstable();
    pictures.dedup();
    ReadPage {
        is_scan: is_garbled
            || (pictured > 0.5 && letters < STAMP_LETTERS)
            || (letters == 0 && shows_anything),
        has_drawing: unreadable > 0
            || !layer.is_empty()
            || marks.fills.len().max(marks.rules.len()) > MAX_SHAPES
            || (curves >= FIGURE_CURVES
                && curved_area.is_some_and(|area| share(area) >= FIGURE_SHARE))
            || is_bar_chart(&bars),
        pictures,
        ..ReadPage::default()
    }
}

/// Two bars count only if they rise from one axis, since a page's margins are often coloured too.
fn is_bar_chart(bars: &[Rect]) -> bool {
    let are_level = |a: f64, b: f64| (a - b).abs() < 0.5;
    match bars {
        [a, b] => {
            (are_level(a.y1, b.y1) && are_level(a.width(), b.width()))
                || (are_level(a.x0, b.x0)
                    && are_level(a.height(), b.height())
                    && !are_level(a.x1, b.x1))
        }
        _ => bars.len() == FIGURE_BARS,
    }
}

/// Whether too little of it is words and numbers.
fn is_junk(text: &str) -> bool {
    let is_token = |token: &&str| {
        let core = token.trim_matches(|c: char| ".,:;!?()\"'“”‘’$€£₩%".contains(c));
        let is_number = core.chars().all(|c| c.is_numeric() || ".,:/-".contains(c));
        let is_word = core.chars().all(|c| c.is_alphabetic() || "-'’".contains(c));
        !core.is_empty() && (is_number || is_word || !core.is_ascii()) && !core.contains(UNREADABLE)
    };
    text.split_whitespace().filter(is_token).count() * 2 < text.split_whitespace().count()
}

fn label_glyphs(marks: &mut Marks, annotations: &Annotations) {
    let fills = &marks.fills[..if marks.fills.len() > MAX_SHAPES { 0 } else { marks.fills.len() }];
    let mut level_rules: Vec<Rect> =
        marks.rules.iter().filter(|it| it.width() > it.height()).copied().collect();
    level_rules.sort_by(|a, b| a.y0.total_cmp(&b.y0));
    for glyph in &mut marks.glyphs {
        let centre = glyph.centre();
        let (under, over) = fills.split_at(glyph.fills_before.min(fills.len()));
        let ground = under.iter().rfind(|fill| fill.area.contains(centre));
        // Only a plain rectangle is known to lie under the glyph, or else the bare page.
        let ground = ground.map_or(Some([255; 4]), |fill| fill.colour.filter(|_| fill.is_cover));
        let blends_in = |colour: Colour| {
            let is_alike = |ground: Colour| (0..3).all(|at| colour[at].abs_diff(ground[at]) < 6);
            colour[3] == 0 || (ground.is_some_and(is_alike) && under.len() == glyph.fills_before)
        };
        glyph.is_hidden = glyph.is_cropped
            || glyph.colour.is_some_and(blends_in)
            || over.iter().any(|fill| fill.is_cover && fill.area.contains(centre));

        let reach = 0.17 * glyph.size;
        let first = level_rules.partition_point(|rule| rule.y0 < centre.y - reach);
        let mut through = level_rules[first..].iter().take_while(|rule| rule.y0 < centre.y + reach);
        glyph.is_struck = (glyph.direction.x > 0.99
            && through.any(|rule| (rule.x0..rule.x1).contains(&centre.x)))
            || annotations.struck.iter().any(|area| area.contains(centre));
        glyph.link = annotations.links.iter().position(|(area, _)| area.contains(centre));
    }
}

fn add_lines(all: &mut Vec<TextLine>, rows: &[Vec<Line>], to_page: Affine, page: Rect) {
    let first_row = all.last().map_or(0, |line| line.row + 1);
    let mut writer = Writer::new(Markup::CurrentWords, &[]);
    for (number, row) in (first_row..).zip(rows) {
        for line in row {
            let area = to_page.transform_rect_bbox(line.area).intersect(page);
            let mut placed = TextLine::new(writer.text(&line.text), line.placed.upright);
            placed.row = number;
            placed.bounds = Some(Bounds {
                left: (area.x0 / page.width()) as f32,
                top: (area.y0 / page.height()) as f32,
                right: (area.x1 / page.width()) as f32,
                bottom: (area.y1 / page.height()) as f32,
            });
            all.extend((!placed.text.is_empty()).then_some(placed));
        }
    }
}
