//! PDF: each page's text, or its picture when it has none.

use bytes::Bytes;
use damda_core::{TextLine, tokens};
use hayro::hayro_interpret::{InterpreterCache, InterpreterSettings};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::pdf_text::{self, PageContent};
use crate::error::Result;
use crate::facts::Facts;
use crate::image::{Picture, Pixels, encode};
use crate::plan::Encoding;
use crate::{Format, MediaError, Resolution, layout};

/// A4 at about 170 dpi, at which small print is clear.
const PAGE_SIDE: f32 = 2000.0;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PdfContent {
    /// By page number, from 1; blank pages are absent.
    pub(crate) pages: Vec<(u32, PdfPage)>,
    /// The page at which the text budget ran out.
    pub(crate) cut_at: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum PdfPage {
    Text(String),
    Picture(Picture),
    /// It has no text, and no more pictures are allowed.
    Unread,
}

/// The text layer, with the place of each line.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TextLayer {
    /// Blank pages are absent.
    pub(crate) pages: Vec<PageLines>,
    /// The last page that was read, if the text budget ran out.
    pub(crate) cut_at: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PageLines {
    pub(crate) number: u32,
    /// `None` for a scan.
    pub(crate) lines: Option<Vec<TextLine>>,
}

fn open(bytes: Bytes) -> Result<Pdf> {
    Pdf::new(std::sync::Arc::new(bytes)).map_err(|error| match error {
        LoadPdfError::Decryption(_) => MediaError::Locked,
        LoadPdfError::Invalid => {
            MediaError::damaged(Format::Pdf, "its structure is broken or cut off")
        }
    })
}

pub(super) fn probe(bytes: Bytes) -> Result<Facts> {
    // A PDF that opens without a password may still be encrypted, and providers refuse such a file.
    let encrypted = bytes.windows(8).any(|key| key == b"/Encrypt");
    match open(bytes)?.pages().len() {
        0 => Err(MediaError::damaged(Format::Pdf, "it has no pages")),
        pages => Ok(Facts::Pdf { pages: pages.try_into().unwrap_or(u32::MAX), encrypted }),
    }
}

/// Whether the file lacks its closing marker, so that pages may be missing.
pub(crate) fn is_cut_off(bytes: &[u8]) -> bool {
    !bytes[bytes.len().saturating_sub(2048)..].windows(5).any(|marker| marker == b"%%EOF")
}

pub(crate) fn read(
    bytes: Bytes,
    mut max_tokens: u32,
    encoding: Option<&Encoding>,
    max_images: u32,
) -> Result<PdfContent> {
    let pdf = open(bytes)?;
    let mut content = PdfContent::default();
    let cache = InterpreterCache::new();
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        match pdf_text::extract(page, &cache) {
            PageContent::Blank => {}
            PageContent::Drawn => content.pages.push((number, PdfPage::Unread)),
            PageContent::Text { text, .. } => {
                let kept = tokens::prefix(&text, max_tokens);
                // The page's label counts too.
                max_tokens = max_tokens.saturating_sub(tokens::estimate(kept) + 8);
                content.pages.push((number, PdfPage::Text(kept.to_owned())));
                if kept.len() < text.len() {
                    content.cut_at = Some(number);
                    break;
                }
            }
        }
    }
    if let Some(encoding) = encoding {
        let unread = content.pages.iter_mut().filter(|(_, page)| matches!(page, PdfPage::Unread));
        let chosen: Vec<_> = unread.take(max_images as usize).collect();
        chosen.into_par_iter().try_for_each(|(number, page)| {
            draw(&pdf.pages()[*number as usize - 1], encoding)
                .map(|picture| *page = PdfPage::Picture(picture))
        })?;
    }
    Ok(content)
}

pub(crate) fn text_layer(bytes: Bytes, mut max_tokens: u32) -> Result<TextLayer> {
    let pdf = open(bytes)?;
    let cache = InterpreterCache::new();
    let mut layer = TextLayer::default();
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let lines = match pdf_text::extract(page, &cache) {
            PageContent::Blank => continue,
            PageContent::Drawn => None,
            PageContent::Text { text, lines } => {
                let Some(left) = max_tokens.checked_sub(tokens::estimate(&text)) else {
                    layer.cut_at = Some(number - 1);
                    break;
                };
                max_tokens = left;
                Some(layout::in_reading_order(lines))
            }
        };
        layer.pages.push(PageLines { number, lines });
    }
    Ok(layer)
}

pub(crate) fn draw_for_ocr(bytes: Bytes, number: u32) -> Result<Picture> {
    let pdf = open(bytes)?;
    let page = pdf.pages().get(number as usize - 1);
    draw(
        page.ok_or_else(|| MediaError::damaged(Format::Pdf, "a page is missing"))?,
        &Encoding::for_ocr(),
    )
}

fn draw<'a>(page: &'a Page<'a>, encoding: &Encoding) -> Result<Picture> {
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
