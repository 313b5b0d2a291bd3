//! Documents: one reader for each format makes the `model`, and `markdown` writes it.
//!
//! DOC, XLS and PPT are parsed by `office_oxide`, and HWP by `unhwp`. The other formats have readers
//! here, because the libraries for them change values without a sign: they join exponents to their
//! bases, renumber lists, ignore number formats, or cannot tell hidden rows from shown ones.

mod content;
mod context;
mod css;
mod docx;
mod drawing;
mod epub;
mod fields;
mod grid;
mod html;
mod hwp;
mod mail;
mod markdown;
mod math;
mod model;
mod number_formats;
mod numerals;
mod odf;
mod office_binary;
pub(crate) mod outline;
mod package;
mod passages;
pub(crate) mod pdf;
mod pptx;
mod rtf;
mod sheet;
mod symbol;
mod text;
mod xml;
mod zip;

use bytes::Bytes;

pub use content::Passage;
pub(crate) use content::{Content, Figure};
pub(crate) use markdown::Markup;

use crate::error::Result;
use crate::{Format, MediaError};
use context::Context;
use model::{Block, Section};

pub(crate) fn read(
    format: Format,
    bytes: Bytes,
    markup: Markup,
    max_pages: u32,
) -> Result<Content> {
    let mut context = Context::new(bytes.len() as u64, max_pages, read_sections);
    let mut sections = read_sections(format, bytes, &mut context)?;
    sections.append(&mut context.inner_sections);
    let Context { figures, files, notes, .. } = context;
    let files = files.into_iter().map(Into::into).collect();
    Ok(Content { passages: passages::write(&sections, &figures, markup), figures, files, notes })
}

pub(crate) fn of_text(text: String) -> Content {
    let sections = Section::body(vec![Block::Verbatim(text)]);
    Content { passages: passages::write(&sections, &[], Markup::Full), ..Content::default() }
}

fn read_sections(format: Format, bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    match format {
        Format::Pdf => pdf::read(bytes, context),
        Format::Docx => docx::read(bytes, context),
        Format::Pptx => pptx::read(bytes, context),
        Format::Xlsx => sheet::xlsx::read(bytes, context),
        Format::Xls => sheet::xls::read(bytes, context),
        Format::Doc | Format::Ppt | Format::Xlsb => office_binary::read(format, bytes, context),
        Format::Odt | Format::Ods | Format::Odp => odf::read(format, bytes, context),
        Format::Hwp | Format::Hwpx => hwp::read(format, bytes, context),
        Format::Rtf => rtf::read(&bytes, context).map(Section::body),
        Format::Html => html::read_file(&bytes, context).map(Section::body),
        Format::Epub => epub::read(bytes, context),
        Format::Eml => mail::read_eml(&bytes, context).map(Section::body),
        Format::Msg => mail::read_msg(bytes, context).map(Section::body),
        Format::Zip => zip::read(bytes, context),
        Format::OldOffice => Err(office_binary::refusal(&bytes)),
        format if format.is_text() => text::read(format, &bytes, context),
        _ => Err(MediaError::Unsupported("it is neither a known format nor text".into())),
    }
}
