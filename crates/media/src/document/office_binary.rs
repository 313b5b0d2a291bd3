//! Word and PowerPoint 97-2003 and binary Excel workbooks, through `office_oxide`.

use std::io::Cursor;

use bytes::Bytes;
use office_oxide::cfb::CfbReader;
use office_oxide::doc::DocError;
use office_oxide::ir::{self, Element, InlineContent, VerticalAlign};
use office_oxide::ppt::PptError;
use office_oxide::{Document, DocumentFormat, OfficeError};

use super::context::Context;
use super::grid::{self, Spanning};
use super::model::{Block, Place, Script, Section, Style, Text};
use super::number_formats::NumberFormats;
use super::package::Package;
use crate::error::Result;
use crate::{Format, MediaError, Note};

/// Why a compound file of no known kind is not read.
pub(super) fn refusal(bytes: &[u8]) -> MediaError {
    match CfbReader::new(Cursor::new(bytes)) {
        // Office wraps a locked DOCX, XLSX or PPTX in its old container.
        Ok(file) if file.has_root_entry("EncryptedPackage") => MediaError::Locked,
        Ok(_) => {
            MediaError::Unsupported("this kind of Office file is not read; save it as PDF".into())
        }
        Err(error) => MediaError::damaged(Format::OldOffice, error),
    }
}

pub(super) fn read(format: Format, bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let known = match format {
        Format::Doc => DocumentFormat::Doc,
        Format::Ppt => DocumentFormat::Ppt,
        _ => Package::open(format, bytes.clone(), context).map(|_| DocumentFormat::Xlsx)?,
    };
    let document =
        Document::from_reader(Cursor::new(bytes), known).map_err(|error| match error {
            OfficeError::Doc(DocError::Encrypted) | OfficeError::Ppt(PptError::Encrypted) => {
                MediaError::Locked
            }
            other => MediaError::damaged(format, other),
        })?;
    for damage in document.damage().into_iter().filter(|damage| damage.is_loss()) {
        context.note(Note::damage(damage.detail));
    }
    let mut reader = Reader { context, formats: NumberFormats::new(false), numbered_lists: 0 };
    let mut sections = Vec::new();
    for (number, section) in (1..).zip(&document.to_ir().sections) {
        let place = match format {
            Format::Doc => Place::Body,
            Format::Ppt => Place::Slide(number),
            _ => Place::Sheet(section.title.clone().unwrap_or_default()),
        };
        let blocks = reader.section(section)?;
        sections.push(Section { is_hidden: section.hidden, ..Section::new(place, blocks) });
    }
    // The library counts each run of items by itself, and knows only the outermost level's start.
    if format == Format::Doc && reader.numbered_lists > 1 {
        context.loss("its list numbers may differ from those that Word shows; DOCX keeps them");
    }
    Ok(sections)
}

struct Reader<'a> {
    context: &'a mut Context,
    formats: NumberFormats,
    numbered_lists: u32,
}

impl Reader<'_> {
    fn section(&mut self, section: &ir::Section) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for header in [&section.first_page_header, &section.header, &section.even_page_header]
            .into_iter()
            .flatten()
        {
            blocks.push(Block::note("header", self.blocks(&header.content)?));
        }
        blocks.extend(self.blocks(&section.elements)?);
        if let Some(notes) = &section.speaker_notes {
            blocks.push(Block::note("speaker notes", self.blocks(notes)?));
        }
        for footer in [&section.first_page_footer, &section.footer, &section.even_page_footer]
            .into_iter()
            .flatten()
        {
            blocks.push(Block::note("footer", self.blocks(&footer.content)?));
        }
        Ok(blocks)
    }

    fn blocks(&mut self, elements: &[Element]) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for element in elements {
            match element {
                Element::Heading(heading) => {
                    blocks.push(Block::Heading(heading.level, text(&heading.content)))
                }
                Element::Paragraph(paragraph) => {
                    blocks.push(Block::Paragraph(text(&paragraph.content)))
                }
                Element::Table(table) => blocks.push(self.table(table)?),
                Element::List(list) => self.list(list, 0, &mut blocks)?,
                Element::TextBox(text_box) => {
                    blocks.push(Block::note("text box", self.blocks(&text_box.content)?))
                }
                Element::Footnote(note) => {
                    blocks.push(Block::note(
                        format!("footnote {}", note.id),
                        self.blocks(&note.content)?,
                    ));
                }
                Element::Endnote(note) => {
                    let content = self.blocks(&note.content)?;
                    let is_comment = note.author.is_some()
                        || note
                            .marker
                            .as_ref()
                            .is_some_and(|it| it.to_lowercase().starts_with("comment"));
                    blocks.push(match is_comment {
                        true => Block::comment(note.author.as_deref(), content),
                        false => Block::note(format!("endnote {}", note.id), content),
                    });
                }
                Element::CodeBlock(code) => blocks.push(Block::Verbatim(code.content.clone())),
                Element::Image(image) => {
                    let mut text = Text::default();
                    let alternative = image.alt_text.as_deref().unwrap_or_default();
                    self.context.picture(
                        &mut text,
                        image.data.clone().map(Bytes::from),
                        alternative,
                    );
                    blocks.push(Block::Paragraph(text));
                }
                _ => {}
            }
        }
        Ok(blocks)
    }

    fn list(&mut self, list: &ir::List, depth: u8, out: &mut Vec<Block>) -> Result<()> {
        self.numbered_lists += u32::from(list.ordered);
        for (number, item) in (u64::from(list.start_number.unwrap_or(1))..).zip(&list.items) {
            let mut blocks = self.blocks(&item.content)?;
            if let Some(Block::Paragraph(text)) = blocks.first_mut() {
                let marker = if list.ordered { format!("{number}.") } else { "-".into() };
                blocks[0] = Block::ListItem { depth, marker, text: std::mem::take(text) };
            }
            out.append(&mut blocks);
            if let Some(nested) = &item.nested {
                self.list(nested, depth.saturating_add(1), out)?;
            }
        }
        Ok(())
    }

    fn table(&mut self, table: &ir::Table) -> Result<Block> {
        let mut rows = Vec::new();
        for row in &table.rows {
            let cells = row.cells.iter().map(|cell| {
                let is_date = cell.data_type == Some(ir::CellDataType::Date);
                let number = cell.raw_number.zip(cell.number_format.as_ref()).filter(|_| !is_date);
                let blocks =
                    match number.and_then(|(number, code)| self.formats.by_code(number, code)) {
                        Some(shown) => vec![Block::paragraph(&shown)],
                        None => self.blocks(&cell.content)?,
                    };
                Ok(Spanning { blocks, columns: cell.col_span, rows: cell.row_span })
            });
            rows.push(cells.collect::<Result<_>>()?);
        }
        grid::table(rows, self.context)
    }
}

fn text(content: &[InlineContent]) -> Text {
    let mut text = Text::default();
    for inline in content {
        match inline {
            InlineContent::Text(span) => {
                let script = match span.vertical_align {
                    Some(VerticalAlign::Superscript) => Script::Raised,
                    Some(VerticalAlign::Subscript) => Script::Lowered,
                    _ => Script::Normal,
                };
                text.push(
                    &span.text,
                    Style { script, is_struck: span.strikethrough, ..Style::default() },
                );
                text.link_to(span.hyperlink.as_deref().unwrap_or_default());
            }
            InlineContent::LineBreak => text.push("\n", Style::default()),
            InlineContent::FootnoteRef(note) | InlineContent::EndnoteRef(note) => {
                text.remark(format!("^{}", note.note_id))
            }
            _ => {}
        }
    }
    text
}
