//! Word: the body with its notes and comments, and the headers and footers.

mod body;
mod numbering;
mod runs;
mod styles;

use bytes::Bytes;

use super::context::Context;
use super::drawing::Part;
use super::model::{Block, Place, Section};
use super::package::Package;
use super::xml::{self, Element, Node};
use crate::Format;
use crate::error::Result;
use body::{Body, Definitions};
use numbering::Numbering;
use styles::Styles;

pub(super) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let mut package = Package::open(Format::Docx, bytes, context)?;
    let name = package.main_part("word/document.xml", context)?;
    let text = package.xml(&name, context)?;
    let document = xml::parse(Format::Docx, &text)?;
    let stated_pages = stated_pages(&mut package, context);
    let mut part = Part::open(&name, &mut package, context)?;
    let mut definitions = Definitions::read(&mut part)?;

    let mut pages = vec![margins("header", &mut part, &mut definitions)?];
    for node in document.root_element().all("body").flat_map(Element::elements) {
        let (before, within) = page_breaks(node);
        pages.resize_with(pages.len() + before, Vec::new);
        let blocks = Body::new(&mut part, &mut definitions).block(node)?;
        pages.last_mut().into_iter().for_each(|page| page.extend_from_slice(&blocks));
        pages.resize_with(pages.len() + within, Vec::new);
    }
    let mut last = margins("footer", &mut part, &mut definitions)?;
    last.extend(definitions.unmet_comments());
    pages.last_mut().into_iter().for_each(|page| page.append(&mut last));

    // Only Word records where its pages broke, and not always all of them.
    if Some(pages.len()) != stated_pages {
        return Ok(Section::body(pages.concat()));
    }
    Ok((1..).zip(pages).map(|(number, blocks)| Section::new(Place::Page(number), blocks)).collect())
}

impl Definitions {
    fn read(part: &mut Part<'_>) -> Result<Self> {
        let styles = part.read_related("styles", |root, _| Ok(Styles::read(root)))?.pop();
        let numbering = part.read_related("numbering", |root, _| Ok(Numbering::read(root)))?.pop();
        let mut definitions = Self {
            styles: styles.unwrap_or_default(),
            numbering: numbering.unwrap_or_default(),
            ..Self::default()
        };
        for kind in ["footnote", "endnote", "comment"] {
            part.read_related(&format!("{kind}s"), |root, part| {
                for note in root.all(kind) {
                    let mut blocks = Body::new(part, &mut definitions).blocks(note)?;
                    if kind == "comment" {
                        blocks = vec![Block::comment(note.get("author"), blocks)];
                    }
                    let id = note.get("id").unwrap_or_default().to_owned();
                    definitions.notes.insert((kind, id), blocks);
                }
                Ok(())
            })?;
            definitions.numbering.restart();
        }
        Ok(definitions)
    }

    fn unmet_comments(self) -> Vec<Block> {
        let mut comments: Vec<_> =
            self.notes.into_iter().filter(|(key, _)| key.0 == "comment").collect();
        comments.sort_by(|a, b| a.0.cmp(&b.0));
        comments.into_iter().flat_map(|(_, blocks)| blocks).collect()
    }
}

/// The different headers or footers.
fn margins(kind: &str, part: &mut Part<'_>, definitions: &mut Definitions) -> Result<Vec<Block>> {
    let mut notes = Vec::new();
    for blocks in part.read_related(kind, |root, part| Body::new(part, definitions).blocks(root))? {
        let note = Block::note(kind, blocks);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    Ok(notes)
}

fn stated_pages(package: &mut Package, context: &mut Context) -> Option<usize> {
    let text = package.xml("docProps/app.xml", context).ok()?;
    let properties = xml::parse(Format::Docx, &text).ok()?;
    properties.root_element().child("Pages")?.all_text().parse().ok()
}

/// How many pages began at the start of a block, and how many further on in it.
fn page_breaks(block: Node<'_, '_>) -> (usize, usize) {
    let mut counts = (0, 0);
    let mut has_words = false;
    let mut last_row = None;
    for node in block.descendants() {
        has_words |= node.name() == "t";
        if node.name() == "lastRenderedPageBreak" {
            // Each cell of a row records the same break.
            let row = node.ancestors().find(|it| it.name() == "tr");
            if row.is_none() || row != last_row {
                *(if has_words { &mut counts.1 } else { &mut counts.0 }) += 1;
            }
            last_row = row;
        }
    }
    counts
}
