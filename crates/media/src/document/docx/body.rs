//! The paragraphs and tables of a Word document.

use std::collections::HashMap;

use super::numbering::Numbering;
use super::styles::{Properties, Styles};
use crate::document::drawing::Part;
use crate::document::fields::Fields;
use crate::document::grid::MAX_COLUMNS;
use crate::document::model::{Block, Cell, Paragraph, Revision, Text};
use crate::document::xml::{Element, Node};
use crate::document::{html, mail, rtf, text};
use crate::error::Result;
use crate::{Format, Input, detect};

/// What the parts of one document share.
#[derive(Default)]
pub(super) struct Definitions {
    pub(super) styles: Styles,
    pub(super) numbering: Numbering,
    /// Footnotes, endnotes and comments, by their element's name and their id, until they are met.
    pub(super) notes: HashMap<(&'static str, String), Vec<Block>>,
    pub(super) footnotes_met: u32,
    pub(super) endnotes_met: u32,
}

pub(super) struct Body<'a, 'p> {
    pub(super) part: &'a mut Part<'p>,
    pub(super) definitions: &'a mut Definitions,
    pub(super) fields: Fields,
    /// The tracked change that the present node is inside.
    pub(super) revision: Option<Revision>,
}

impl<'a, 'p> Body<'a, 'p> {
    pub(super) fn new(part: &'a mut Part<'p>, definitions: &'a mut Definitions) -> Self {
        Self { part, definitions, fields: Fields::default(), revision: None }
    }

    pub(super) fn blocks(&mut self, parent: Node<'_, '_>) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for node in parent.elements() {
            blocks.append(&mut self.block(node)?);
        }
        Ok(blocks)
    }

    pub(super) fn block(&mut self, node: Node<'_, '_>) -> Result<Vec<Block>> {
        match node.name() {
            "p" => self.paragraph(node),
            "tbl" => Ok(vec![self.table(node)?]),
            "altChunk" => self.inserted_file(node),
            "sdt" if shows_prompt(node) => {
                let prompt = node.child("sdtContent").map(|it| self.blocks(it)).transpose()?;
                Ok(vec![Block::note("not filled in", prompt.unwrap_or_default())])
            }
            "sdt" | "sdtContent" | "customXml" | "ins" | "moveTo" => self.blocks(node),
            "AlternateContent" => {
                node.elements().next().map_or(Ok(Vec::new()), |it| self.blocks(it))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn paragraph(&mut self, node: Node<'_, '_>) -> Result<Vec<Block>> {
        let own = node.child("pPr");
        let style = own.and_then(|own| own.value("pStyle"));
        let properties = self.definitions.styles.apply(style, Properties::read(own, None));
        let mut paragraph = Paragraph::default();
        self.inlines(node, &properties, &mut paragraph)?;
        let Paragraph { text, mut notes } = paragraph;

        // A paragraph that is deleted or moved away no longer takes a number.
        let end = own.and_then(|own| own.child("rPr"));
        let is_gone = end.is_some_and(|end| end.child("del").or(end.child("moveFrom")).is_some());
        let list = properties.list_id.filter(|_| !is_gone);
        let item =
            list.and_then(|id| self.definitions.numbering.next(id, properties.list_level, style));
        let block = match (properties.outline_level, item) {
            _ if text.is_blank() => return Ok(notes),
            (Some(level @ 0..9), item) => {
                let mut numbered = Text::plain(&item.map(|it| it.1 + " ").unwrap_or_default());
                numbered.append(text);
                Block::Heading(level + 1, numbered)
            }
            (_, Some((depth, marker))) => Block::ListItem { depth, marker, text },
            _ => Block::Paragraph(text),
        };
        notes.insert(0, block);
        Ok(notes)
    }

    fn table(&mut self, table: Node<'_, '_>) -> Result<Block> {
        let mut rows = Vec::new();
        for row in wrapped(table, "tr") {
            let count = |properties: Option<Node<'_, '_>>, name: &str| {
                properties
                    .and_then(|it| it.child(name)?.number("val"))
                    .map(|it| it.min(MAX_COLUMNS) as usize)
            };
            let mut cells = vec![Cell::EMPTY; count(row.child("trPr"), "gridBefore").unwrap_or(0)];
            self.part.context.count_cells(cells.len())?;
            for cell in wrapped(row, "tc") {
                let properties = cell.child("tcPr");
                let continues = |name: &str| {
                    properties
                        .and_then(|it| it.child(name))
                        .is_some_and(|it| it.get("val") != Some("restart"))
                };
                let blocks = self.blocks(cell)?;
                cells.push(match blocks.is_empty() {
                    true if continues("vMerge") => Cell::MergedUp,
                    true if continues("hMerge") => Cell::MergedLeft,
                    _ => Cell::Content(blocks),
                });
                let span = count(properties, "gridSpan").unwrap_or(1).max(1);
                self.part.context.count_cells(span)?;
                cells.resize(cells.len() + span - 1, Cell::MergedLeft);
            }
            rows.push(cells);
        }
        Ok(Block::Table(rows))
    }

    /// A file of another format that Word shows in place.
    fn inserted_file(&mut self, node: Node<'_, '_>) -> Result<Vec<Block>> {
        let name = self.part.target(node, "id").unwrap_or_default();
        let Part { package, context, .. } = &mut *self.part;
        let read = package.bytes(&name, context).and_then(|data| {
            match detect::detect(&Input::from_bytes(&name, data.clone()))? {
                Format::Html => html::read_file(&data, context),
                Format::Rtf => rtf::read(&data, context),
                Format::Eml => mail::read_eml(&data, context),
                Format::Text => Ok(vec![Block::paragraph(&text::decode(&data).0)]),
                _ => context.attach(&name, data).map(|()| Vec::new()),
            }
        });
        Ok(context.optional(&name, read)?.unwrap_or_default())
    }
}

/// Whether a content control shows its prompt, and not a value.
pub(super) fn shows_prompt(control: Node<'_, '_>) -> bool {
    control.child("sdtPr").is_some_and(|properties| properties.child("showingPlcHdr").is_some())
}

/// The rows of a table or the cells of a row, which content controls may wrap.
fn wrapped<'a>(parent: Node<'a, 'a>, name: &str) -> Vec<Node<'a, 'a>> {
    let found = parent.elements().flat_map(|node| match node.name() {
        "sdt" | "sdtContent" | "customXml" => wrapped(node, name),
        other => Vec::from_iter((other == name).then_some(node)),
    });
    found.collect()
}
