//! OpenDocument text, spreadsheets and presentations.

mod body;
mod frames;
mod styles;
mod tables;

use std::collections::HashMap;

use bytes::Bytes;

use super::context::Context;
use super::model::{Block, Place, Section, Style};
use super::package::Package;
use super::xml::{self, Element, Node};
use crate::error::Result;
use crate::{Format, MediaError};
use styles::Styles;

struct Reader<'a> {
    package: &'a mut Package,
    context: &'a mut Context,
    styles: Styles<'a>,
    /// The tracked changes and the controls of forms.
    by_id: HashMap<&'a str, Node<'a, 'a>>,
    /// The style of the present node, from those around it.
    style: Style,
    /// Each list's counts, by its id and by its style, so that another can go on from them.
    list_counts: HashMap<&'a str, Vec<u32>>,
    heading_counts: Vec<u32>,
}

pub(super) fn read(format: Format, bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let mut package = Package::open(format, bytes, context)?;
    let manifest = package.xml("META-INF/manifest.xml", context).unwrap_or_default();
    if manifest.contains(":encryption-data") {
        return Err(MediaError::Locked);
    }
    let content = package.xml("content.xml", context)?;
    let content = xml::parse(format, &content)?;
    let common = package.xml("styles.xml", context).unwrap_or_else(|_| "<none/>".into());
    let common = xml::parse(format, &common)?;
    let content = content.root_element();
    let common = common.root_element();
    let mut reader = Reader {
        package: &mut package,
        context,
        styles: Styles::read(&[common]),
        by_id: content.descendants().filter_map(|it| Some((it.get("id")?, it))).collect(),
        style: Style::default(),
        list_counts: HashMap::new(),
        heading_counts: Vec::new(),
    };
    // The two files use the same names for different automatic styles.
    let headers = reader.margins(common, "header")?;
    let footers = reader.margins(common, "footer")?;
    reader.styles = Styles::read(&[common, content]);

    let body = content.child("body").and_then(|body| body.elements().next());
    let body = body.ok_or_else(|| MediaError::damaged(format, "it has no body"))?;
    match body.name() {
        "spreadsheet" => body.all("table").map(|table| reader.sheet(table)).collect(),
        "presentation" | "drawing" => {
            reader.context.check_pages(body.all("page").count())?;
            (1..).zip(body.all("page")).map(|(number, page)| reader.slide(number, page)).collect()
        }
        _ => Ok(Section::body([headers, reader.blocks(body)?, footers].concat())),
    }
}

impl<'a> Reader<'a> {
    fn margins(&mut self, common: Node<'a, 'a>, kind: &str) -> Result<Vec<Block>> {
        let mut notes = Vec::new();
        let all = common.all_below("master-page").flat_map(Element::elements);
        for margin in
            all.filter(|it| it.name().starts_with(kind) && it.get("display") != Some("false"))
        {
            let note = Block::note(kind, self.blocks(margin)?);
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        Ok(notes)
    }

    fn slide(&mut self, number: u32, page: Node<'a, 'a>) -> Result<Section> {
        let is_hidden = self.styles.property(page, "visibility") == Some("hidden");
        Ok(Section { is_hidden, ..Section::new(Place::Slide(number), self.blocks(page)?) })
    }
}
