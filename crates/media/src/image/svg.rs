//! SVG, drawn without reading any other file.

use std::sync::LazyLock;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, FontdbResolver, Tree, fontdb};

use super::Pixels;
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::plan::Encoding;
use crate::{Format, MediaError, Resolution};

/// A small drawing is enlarged to this, so that its text can be read.
const MIN_SIDE: f32 = 768.0;
const MAX_SIDE: f32 = 8192.0;
const BUILT_IN_FONT: &str = "DejaVu Sans";

/// The system's fonts, and a built-in one for machines that have none.
static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_system_fonts();
        fonts.load_font_data(dejavu::sans::regular().to_vec());
        // Text in a family that is not installed falls back on the serif family.
        fonts.set_serif_family(BUILT_IN_FONT);
        fonts.set_sans_serif_family(BUILT_IN_FONT);
        fonts
    })
});

fn damaged(cause: impl std::fmt::Display) -> MediaError {
    MediaError::damaged(Format::Svg, cause)
}

fn parse(bytes: &[u8]) -> Result<Tree> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    crate::nesting::check_depth(Format::Svg, &text)?;
    let mut resolvers = usvg::Resolvers { font: &*FONTS, ..usvg::Resolvers::default() };
    resolvers.image_href.resolve_string = Box::new(|_, _, _| None);
    // An embedded picture is held to the limit that it would meet as a file.
    let embedded = usvg::ImageHrefResolver::default_data_resolver();
    resolvers.image_href.resolve_data = Box::new(move |mime, data, options, resolvers| {
        let (width, height) = image::ImageReader::new(std::io::Cursor::new(&data[..]))
            .with_guessed_format()
            .ok()?
            .into_dimensions()
            .ok()?;
        crate::plan::check_pixels(Format::Png, Resolution::new(width, height)).ok()?;
        embedded(mime, data, options, resolvers)
    });
    let options = usvg::Options { font_family: BUILT_IN_FONT.into(), ..usvg::Options::default() };
    Tree::from_str(text.trim_start(), &options, &resolvers).map_err(damaged)
}

fn natural_size(tree: &Tree) -> Resolution {
    let width = tree.size().width();
    let height = tree.size().height();
    let scale = width.max(height).clamp(MIN_SIDE, MAX_SIDE) / width.max(height);
    Resolution::new(
        ((width * scale).round() as u32).max(1),
        ((height * scale).round() as u32).max(1),
    )
}

pub(super) fn probe(bytes: &[u8]) -> Result<ImageFacts> {
    Ok(ImageFacts::still(natural_size(&parse(bytes)?)))
}

pub(super) fn draw(bytes: &[u8], encoding: &Encoding) -> Result<Pixels> {
    let tree = parse(bytes)?;
    let size = encoding.fit(natural_size(&tree));
    let mut canvas =
        Pixmap::new(size.width, size.height).ok_or_else(|| damaged("it has no area"))?;
    let scale = Transform::from_scale(
        size.width as f32 / tree.size().width(),
        size.height as f32 / tree.size().height(),
    );
    resvg::render(&tree, scale, &mut canvas.as_mut());
    let mut pixels = Pixels::from_raw(size, canvas.take_demultiplied())?;
    // A drawing assumes a white page. On a receiver's black background, black text would vanish.
    super::encode::flatten(&mut pixels.rgba);
    Ok(pixels)
}
