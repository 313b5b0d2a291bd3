//! PDF, which holds only glyphs at positions. `marks` records what a page draws, `lines` and
//! `blocks` rebuild its text, and whatever the text cannot hold makes the page a figure.

mod annotations;
mod blocks;
mod embedded;
mod line_text;
mod lines;
mod marks;
mod page;
mod render;
mod strings;

use std::collections::HashMap;

use bytes::Bytes;
use damda_core::TextLine;
use hayro::hayro_interpret::InterpreterCache;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use render::draw;

use super::context::Context;
use super::model::{Block, Place, Section, Text};
use crate::error::Result;
use crate::facts::Facts;
use crate::{Format, MediaError, Note};
use page::ReadPage;

/// The pages of one task share their parsed fonts.
const PAGES_A_TASK: usize = 32;
/// A picture in the same place on this many pages is a logo or a background.
const ORNAMENT_PAGES: usize = 4;

/// One page's text, with the place of each line.
#[derive(Serialize, Deserialize)]
pub(crate) struct PageLines {
    pub(crate) number: u32,
    pub(crate) lines: Vec<TextLine>,
    /// Whether OCR should be preferred to `lines`.
    pub(crate) is_scan: bool,
}

fn open(bytes: Bytes) -> Result<Pdf> {
    Pdf::new(std::sync::Arc::new(bytes)).map_err(|error| match error {
        LoadPdfError::Decryption(_) => MediaError::Locked,
        LoadPdfError::Invalid => {
            MediaError::damaged(Format::Pdf, "its structure is broken or cut off")
        }
    })
}

pub(crate) fn probe(bytes: Bytes) -> Result<Facts> {
    // A PDF that opens without a password may still be encrypted, and providers refuse such a file.
    let is_encrypted = bytes.windows(8).any(|key| key == b"/Encrypt");
    let pdf = open(bytes)?;
    let pages = pdf.pages().len().try_into().unwrap_or(u32::MAX);
    if pages == 0 {
        return Err(MediaError::damaged(Format::Pdf, "it has no pages"));
    }
    let has_more_than_pages =
        embedded::has_any(&pdf) || pdf.pages().iter().any(annotations::has_hidden_content);
    Ok(Facts::Pdf { pages, needs_reading: is_encrypted || has_more_than_pages })
}

pub(super) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    if !bytes[bytes.len().saturating_sub(2048)..].windows(5).any(|marker| marker == b"%%EOF") {
        context.note(Note::damage("the file is cut off; only its readable part is used"));
    }
    let pdf = open(bytes.clone())?;
    context.check_pages(pdf.pages().len())?;
    let pages = read_pages(&pdf, |page| ReadPage { lines: Vec::new(), ..page });
    let mut uses = HashMap::new();
    for picture in pages.iter().flat_map(|page| &page.pictures) {
        *uses.entry(*picture).or_insert(0) += 1;
    }
    let file = context.is_inner_file().then(|| {
        context.files.push(bytes);
        context.files.len() - 1
    });
    let mut sections = Vec::new();
    for (number, mut page) in (1..).zip(pages) {
        let has_pictures = page.pictures.iter().any(|picture| uses[picture] < ORNAMENT_PAGES);
        if page.is_scan || page.has_drawing || has_pictures {
            let figure = context.pdf_page(file, number, page.is_scan);
            page.blocks.push(Block::Paragraph(Text(vec![figure])));
        }
        sections.push(Section::new(Place::Page(number), page.blocks));
    }
    sections.extend(embedded::form_data(&pdf, context)?);
    embedded::attach_files(&pdf, context)?;
    Ok(sections)
}

/// Blank pages are absent.
pub(crate) fn text_layer(bytes: Bytes) -> Result<Vec<PageLines>> {
    let pages = read_pages(&open(bytes)?, |page| ReadPage { blocks: Vec::new(), ..page });
    let pages = (1..).zip(pages).map(|(number, page)| PageLines {
        number,
        lines: page.lines,
        is_scan: page.is_scan,
    });
    Ok(pages.filter(|page| page.is_scan || !page.lines.is_empty()).collect())
}

/// `keep` drops what is not needed of each page, so that a long file's memory stays small.
fn read_pages(pdf: &Pdf, keep: fn(ReadPage) -> ReadPage) -> Vec<ReadPage> {
    let tasks = pdf.pages().par_chunks(PAGES_A_TASK).flat_map_iter(|pages| {
        let cache = InterpreterCache::new();
        pages.iter().map(|page| keep(page::read(page, &cache))).collect::<Vec<_>>()
    });
    tasks.collect()
}
