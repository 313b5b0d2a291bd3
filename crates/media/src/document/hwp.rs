//! Hangul word processor files, HWP and HWPX, through `unhwp`.

use std::collections::HashMap;

use bytes::Bytes;
use unhwp::model::{self as hwp, InlineContent};

use super::context::Context;
use super::grid::{self, Spanning};
use super::model::{Block, Script, Section, Style, Text};
use super::package::Package;
use crate::error::Result;
use crate::{Format, MediaError, Note};

pub(super) fn read(format: Format, bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    if format == Format::Hwpx {
        let mut package = Package::open(format, bytes.clone(), context)?;
        (0..package.names.len()).try_for_each(|index| package.entry(index).map(drop))?;
    }
    let options = unhwp::ParseOptions::new().lenient();
    let mut document =
        unhwp::parse_bytes_with_options(&bytes, &options).map_err(|error| match error {
            unhwp::Error::Encrypted => MediaError::Locked,
            unhwp::Error::DistributionRestricted => MediaError::Unsupported(
                "it is a read-only copy for distribution, which is encrypted; save it as PDF"
                    .into(),
            ),
            other => MediaError::damaged(format, other),
        })?;
    if !document.skipped_sections.is_empty() {
        let count = document.skipped_sections.len();
        context
            .note(Note::damage(format!("{count} of its sections are damaged, and were left out")));
    }
    let pictures = document.resources.drain().map(|(name, file)| (stem(&name), file.data.into()));
    let mut reader = Reader { context, pictures: pictures.collect(), notes_met: 0 };
    let mut blocks = Vec::new();
    for section in &document.sections {
        blocks.push(Block::note("header", reader.paragraphs(section.header.iter().flatten())));
        for block in &section.content {
            match block {
                hwp::Block::Paragraph(paragraph) => blocks.extend(reader.paragraphs([paragraph])),
                hwp::Block::Table(table) => blocks.push(reader.table(table)?),
            }
        }
        blocks.push(Block::note("footer", reader.paragraphs(section.footer.iter().flatten())));
    }
    Ok(Section::body(blocks))
}

struct Reader<'a> {
    context: &'a mut Context,
    pictures: HashMap<String, Bytes>,
    notes_met: u32,
}

impl Reader<'_> {
    fn paragraphs<'p>(&mut self, all: impl IntoIterator<Item = &'p hwp::Paragraph>) -> Vec<Block> {
        all.into_iter().flat_map(|paragraph| self.paragraph(paragraph)).collect()
    }

    fn paragraph(&mut self, paragraph: &hwp::Paragraph) -> Vec<Block> {
        let mut text = Text::default();
        let mut blocks = Vec::new();
        for inline in &paragraph.content {
            match inline {
                InlineContent::Text(run) => text.push(&run.text, style(&run.style)),
                InlineContent::LineBreak => text.push("\n", Style::default()),
                InlineContent::Image(image) => {
                    let data = self.pictures.get(&stem(&image.id)).cloned();
                    self.context.picture(
                        &mut text,
                        data,
                        image.alt_text.as_deref().unwrap_or_default(),
                    );
                }
                InlineContent::Equation(equation) => {
                    text.push(
                        &format!(" ${}$ ", unhwp::equation::to_latex(&equation.script)),
                        Style::default(),
                    );
                }
                InlineContent::Footnote(words) => {
                    self.notes_met += 1;
                    text.remark(format!("^{}", self.notes_met));
                    blocks.push(Block::note(
                        format!("footnote {}", self.notes_met),
                        vec![Block::paragraph(words)],
                    ));
                }
                InlineContent::Link { text: words, url } => {
                    text.push(words, Style::default());
                    text.link_to(url);
                }
            }
        }
        // The library puts an item's number or bullet into its text.
        let level = paragraph.style.heading_level;
        blocks.insert(
            0,
            if level > 0 { Block::Heading(level, text) } else { Block::Paragraph(text) },
        );
        blocks
    }

    fn table(&mut self, table: &hwp::Table) -> Result<Block> {
        let mut rows = Vec::new();
        for row in &table.rows {
            let cells = row.cells.iter().map(|cell| {
                let mut blocks = self.paragraphs(&cell.content);
                for inner in &cell.nested_tables {
                    blocks.push(self.table(inner)?);
                }
                Ok(Spanning { blocks, columns: cell.colspan, rows: cell.rowspan })
            });
            rows.push(cells.collect::<Result<_>>()?);
        }
        grid::table(rows, self.context)
    }
}

fn style(style: &hwp::TextStyle) -> Style {
    let script = match style {
        _ if style.superscript => Script::Raised,
        _ if style.subscript => Script::Lowered,
        _ => Script::Normal,
    };
    Style { script, is_struck: style.strikethrough, ..Style::default() }
}

/// A picture is referred to with or without its extension.
fn stem(name: &str) -> String {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase()
}
