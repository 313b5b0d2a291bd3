//! Excel: each sheet's cells, notes, text boxes, charts and pictures.

use bytes::Bytes;
use office_oxide::xlsx::CellRef;

use super::Grid;
use super::xlsx_cells::{self, Workbook};
use super::xlsx_text::{font, rich_text};
use crate::Format;
use crate::document::context::Context;
use crate::document::drawing::Part;
use crate::document::model::{Block, Place, Section, Style, Text};
use crate::document::number_formats::NumberFormats;
use crate::document::package::Package;
use crate::document::xml::{self, Element, Node};
use crate::error::Result;

pub(in crate::document) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let mut package = Package::open(Format::Xlsx, bytes, context)?;
    let name = package.main_part("xl/workbook.xml", context)?;
    let text = package.xml(&name, context)?;
    let document = xml::parse(Format::Xlsx, &text)?;
    let root = document.root_element();
    let mut part = Part::open(&name, &mut package, context)?;

    let counts_from_1904 = root.child("workbookPr").is_some_and(|it| it.flag("date1904"));
    let mut workbook = Workbook {
        formats: NumberFormats::new(counts_from_1904),
        cell_styles: Vec::new(),
        strings: Vec::new(),
    };
    part.read_related("styles", |styles, _| {
        read_styles(styles, &mut workbook);
        Ok(())
    })?;
    let strings =
        part.read_related("sharedStrings", |list, _| Ok(list.all("si").map(rich_text).collect()))?;
    workbook.strings = strings.into_iter().next().unwrap_or_default();

    let mut sections = Vec::new();
    for entry in root.all("sheets").flat_map(Element::elements) {
        let title = entry.get("name").unwrap_or_default();
        let name = part.target(entry, "id").unwrap_or_default();
        let read = Part::open(&name, part.package, part.context)
            .and_then(|mut part| sheet(&name, title, &mut workbook, &mut part));
        let blocks = part.context.optional(&format!("the sheet {title}"), read)?;
        sections.push(Section {
            is_hidden: entry.get("state").is_some_and(|state| state != "visible"),
            ..Section::new(Place::Sheet(title.to_owned()), blocks.unwrap_or_default())
        });
    }
    Ok(sections)
}

fn sheet(
    name: &str,
    title: &str,
    workbook: &mut Workbook,
    part: &mut Part<'_>,
) -> Result<Vec<Block>> {
    let text = part.package.xml(name, part.context)?;
    let (mut grid, margins) = xlsx_cells::read(&text, workbook, part)?;
    // A threaded comment also stands among the notes, in full, for older programs.
    part.read_related("comments", |list, _| {
        add_notes(list, &mut grid);
        Ok(())
    })?;
    let mut blocks = vec![grid.into_table(title, part.context)?];
    let drawings = part.read_related("drawing", |drawing, part| {
        let mut blocks = Vec::new();
        for anchor in drawing.elements() {
            let shown = part.shapes(anchor)?;
            let is_text = anchor.below("txBody").is_some() && anchor.below("chart").is_none();
            blocks.extend(if is_text { vec![Block::note("text box", shown)] } else { shown });
        }
        Ok(blocks)
    })?;
    blocks.extend(drawings.concat());
    blocks.extend(part.read_related("vmlDrawing", |drawing, _| Ok(check_boxes(drawing)))?.concat());
    for code in margins {
        let words = office_oxide::xlsx::worksheet::SheetHeaderFooter::text(&code, title);
        blocks.push(Block::note("printed header or footer", vec![Block::paragraph(&words)]));
    }
    let embedded = ["package", "oleObject"].map(|kind| part.relationships.first_of(kind).is_some());
    if embedded.contains(&true) {
        part.context.loss(format!("an object embedded in the sheet {title} was left out"));
    }
    Ok(blocks)
}

fn read_styles(styles: Node<'_, '_>, workbook: &mut Workbook) {
    let list = |name: &'static str| styles.all(name).flat_map(Element::elements);
    let codes = list("numFmts")
        .filter_map(|it| Some((it.number("numFmtId")?, it.get("formatCode")?.to_owned())));
    workbook.formats.codes = codes.collect();
    let fonts: Vec<_> = list("fonts").map(font).collect();
    let cell_styles = list("cellXfs").map(|style| {
        let font = style.number("fontId").and_then(|id| fonts.get(id as usize));
        (style.number("numFmtId").unwrap_or(0), font.copied().unwrap_or_default())
    });
    workbook.cell_styles = cell_styles.collect();
}

fn add_notes(list: Node<'_, '_>, grid: &mut Grid) {
    let authors: Vec<String> = list.all_below("author").map(Element::all_text).collect();
    for note in list.all_below("comment") {
        let Some(cell) = note.get("ref").and_then(CellRef::parse) else { continue };
        let author = note.number("authorId").and_then(|id| authors.get(id as usize));
        let words: String = note.all_below("t").map(Element::all_text).collect();
        // Such a copy opens with a notice about versions of Excel, and has an id for its author.
        let is_thread = author.is_some_and(|author| author.starts_with("tc="));
        let thread = words.split_once("linkid=870924").filter(|_| is_thread);
        let author = author.filter(|_| !is_thread).map(String::as_str);
        grid.add_note(cell.row, cell.col, author, thread.map_or(&words, |(_, thread)| thread));
    }
}

fn check_boxes(drawing: Node<'_, '_>) -> Vec<Block> {
    let controls = drawing.all_below("ClientData");
    let controls = controls.filter(|it| matches!(it.get("ObjectType"), Some("Checkbox" | "Radio")));
    let shown = controls.map(|control| {
        let mut text = Text::default();
        text.check_box(control.child("Checked").is_some_and(|it| it.all_text().trim() == "1"));
        let label = control.parent().and_then(|shape| shape.child("textbox"));
        let label = label.map(Element::all_text).unwrap_or_default();
        label.split_whitespace().for_each(|word| text.push(&format!(" {word}"), Style::default()));
        Block::Paragraph(text)
    });
    shown.collect()
}
