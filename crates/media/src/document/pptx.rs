//! PowerPoint: each slide's shapes, speaker notes and comments.

use std::collections::HashMap;

use bytes::Bytes;

use super::context::Context;
use super::drawing::Part;
use super::model::{Block, Place, Section};
use super::package::Package;
use super::xml::{self, Element, Node};
use crate::Format;
use crate::error::Result;

/// Shapes whose tops are within a fifth of an inch stand in one row.
const ROW_HEIGHT_EMU: i64 = 180_000;

/// The authors of comments, by their ids.
type Authors = HashMap<String, String>;

pub(super) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let mut package = Package::open(Format::Pptx, bytes, context)?;
    let name = package.main_part("ppt/presentation.xml", context)?;
    let text = package.xml(&name, context)?;
    let presentation = xml::parse(Format::Pptx, &text)?;
    let mut part = Part::open(&name, &mut package, context)?;
    let mut authors = Authors::new();
    for kind in ["commentAuthors", "authors"] {
        part.read_related(kind, |list, _| {
            let named = list.elements().filter_map(|it| it.get("id").zip(it.get("name")));
            authors.extend(named.map(|(id, name)| (id.to_owned(), name.to_owned())));
            Ok(())
        })?;
    }
    let list = presentation.root_element().child("sldIdLst");
    let slides: Vec<_> = list.iter().flat_map(|list| list.all("sldId")).collect();
    part.context.check_pages(slides.len())?;
    let mut sections = Vec::new();
    for (number, entry) in (1..).zip(slides) {
        let name = part.target(entry, "id").unwrap_or_else(|| format!("slide {number}"));
        let section = part.read_other(&name, |root, part| slide(root, part, &authors))?;
        sections.push(Section { place: Place::Slide(number), ..section });
    }
    Ok(sections)
}

fn slide(root: Node<'_, '_>, part: &mut Part<'_>, authors: &Authors) -> Result<Section> {
    let mut blocks = Vec::new();
    for shape in in_reading_order(root) {
        let shown = part.shapes(shape)?.into_iter().map(|block| match block {
            Block::Paragraph(text) if is_title(shape) => Block::Heading(1, text),
            other => other,
        });
        blocks.extend(shown.filter(|_| placeholder(shape) != Some("sldNum")));
    }
    if let Some(background) = root.below("bg") {
        blocks.extend(part.shapes(background)?);
    }
    let notes = part.read_related("notesSlide", |notes, part| {
        let shapes =
            notes.all_below("sp").filter(|it| matches!(placeholder(*it), None | Some("body")));
        Ok(shapes
            .filter_map(|it| it.child("txBody"))
            .flat_map(|it| part.paragraphs(it))
            .collect::<Vec<_>>())
    })?;
    blocks.push(Block::note("speaker notes", notes.concat()));
    let comments = part.read_related("comments", |list, part| {
        let all = list.descendants().filter(|it| matches!(it.name(), "cm" | "reply"));
        Ok(all.map(|it| comment(it, part, authors)).collect::<Vec<_>>())
    })?;
    blocks.extend(comments.concat());
    let is_hidden = matches!(root.get("show"), Some("0" | "false"));
    Ok(Section { is_hidden, blocks, ..Section::default() })
}

fn comment(comment: Node<'_, '_>, part: &mut Part<'_>, authors: &Authors) -> Block {
    let blocks = match comment.child("txBody") {
        Some(body) => part.paragraphs(body),
        None => comment.all("text").map(|text| Block::paragraph(&text.all_text())).collect(),
    };
    let author = comment.get("authorId").and_then(|id| authors.get(id));
    Block::comment(author.map(String::as_str), blocks)
}

/// The file has shapes in the order in which they were added. A person reads the title, and then
/// from the top. A placeholder that has no position of its own is the layout's main text.
fn in_reading_order<'a>(slide: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
    let mut shapes: Vec<_> =
        slide.below("spTree").into_iter().flat_map(Element::elements).collect();
    shapes.sort_by_cached_key(|shape| {
        let offset = |axis: &str| shape.below("off")?.get(axis)?.parse::<i64>().ok();
        let is_footer = matches!(placeholder(*shape), Some("ftr" | "dt"));
        (!is_title(*shape), is_footer, offset("y").map(|y| y / ROW_HEIGHT_EMU), offset("x"))
    });
    shapes
}

fn placeholder<'a>(shape: Node<'a, 'a>) -> Option<&'a str> {
    shape.child("nvSpPr")?.below("ph")?.get("type")
}

fn is_title(shape: Node<'_, '_>) -> bool {
    matches!(placeholder(shape), Some("title" | "ctrTitle"))
}
