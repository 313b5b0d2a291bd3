//! Draws a PDF's pages as pictures.

use bytes::Bytes;
use hayro::hayro_interpret::InterpreterSettings;
use hayro::hayro_syntax::page::Page;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use rayon::prelude::*;

use crate::error::Result;
use crate::image::{Picture, Pixels, encode};
use crate::plan::Encoding;
use crate::{Format, MediaError, Resolution};

/// A4 at about 170 dpi, at which small print is clear.
const PAGE_SIDE: f32 = 2000.0;

/// `numbers` count from 1.
pub(crate) fn draw(bytes: Bytes, numbers: &[u32], encoding: &Encoding) -> Result<Vec<Picture>> {
    let pdf = super::open(bytes)?;
    let pictures = numbers.par_iter().map(|&number| {
        let page = pdf.pages().get(number as usize - 1);
        draw_page(
            page.ok_or_else(|| MediaError::damaged(Format::Pdf, "a page is missing"))?,
            encoding,
        )
    });
    pictures.collect()
}

fn draw_page<'a>(page: &'a Page<'a>, encoding: &Encoding) -> Result<Picture> {
    let (width, height) = page.render_dimensions();
    let side = |side: f32| ((side * PAGE_SIDE / width.max(height)) as u32).max(1);
    let size = encoding.fit(Resolution::new(side(width), side(height)));
    let canvas = PixmapSettings {
        x_scale: size.width as f32 / width,
        y_scale: size.height as f32 / height,
        bg_color: WHITE,
    };
    let settings = RenderSettings { force_image_interpolation: true, ..RenderSettings::default() };
    let drawn = hayro::render(
        page,
        &RenderCache::new(),
        &InterpreterSettings::default(),
        &settings,
        &canvas,
    );
    let size = Resolution::new(drawn.width().into(), drawn.height().into());
    encode(Pixels::from_raw(size, drawn.data_as_u8_slice().to_vec())?, encoding)
}
