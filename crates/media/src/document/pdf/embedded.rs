//! What a PDF holds besides its pages: attached files, as in a portfolio, and XFA forms.

use std::collections::HashSet;

use hayro::hayro_syntax::Pdf;
use hayro::hayro_syntax::object::{Array, Dict, Object, Stream};

use super::{annotations, strings};
use crate::Format;
use crate::document::context::Context;
use crate::document::model::{Block, Cell, Section};
use crate::document::xml::{self, Element, Node};
use crate::error::Result;

/// Distiller attaches its own settings to files that it makes.
const SETTINGS_FILE: &str = ".joboptions";

fn catalog(pdf: &Pdf) -> Dict<'_> {
    pdf.xref().get(pdf.xref().root_id()).unwrap_or_default()
}

pub(super) fn has_any(pdf: &Pdf) -> bool {
    !files(pdf).is_empty() || form_definition(pdf).is_some()
}

pub(super) fn attach_files(pdf: &Pdf, context: &mut Context) -> Result<()> {
    for (name, stream) in files(pdf) {
        let Ok(data) = stream.decoded() else {
            context.loss(format!("the attached file {name} is damaged, and was left out"));
            continue;
        };
        context.count_unpacked(data.len() as u64)?;
        context.attach(&name, data.into_owned().into())?;
    }
    Ok(())
}

fn files(pdf: &Pdf) -> Vec<(String, Stream<'_>)> {
    let mut specifications = Vec::new();
    let tree = catalog(pdf).get::<Dict<'_>>("Names").and_then(|names| names.get("EmbeddedFiles"));
    let mut nodes: Vec<Dict<'_>> = Vec::from_iter(tree);
    let mut seen = HashSet::new();
    while let Some(node) = nodes.pop() {
        let listed = |key: &str| {
            let entries = node
                .get::<Array<'_>>(key)
                .map(|list| list.iter::<Object<'_>>().collect::<Vec<_>>());
            entries.into_iter().flatten().filter_map(Object::into_dict)
        };
        // A damaged tree may hold itself.
        if seen.insert(node.data()) {
            specifications.extend(listed("Names"));
            nodes.extend(listed("Kids").rev());
        }
    }
    specifications.extend(
        pdf.pages().iter().flat_map(annotations::all).filter_map(|it| it.get::<Dict<'_>>("FS")),
    );
    let named = specifications.into_iter().filter_map(|file| {
        let streams: Dict<'_> = file.get("EF")?;
        let name = strings::entry(&file, "UF").or_else(|| strings::entry(&file, "F"));
        Some((
            name.unwrap_or_else(|| "unnamed".into()),
            streams.get("F").or_else(|| streams.get("UF"))?,
        ))
    });
    named.filter(|(name, _)| !name.ends_with(SETTINGS_FILE)).collect()
}

fn form_definition(pdf: &Pdf) -> Option<Object<'_>> {
    catalog(pdf).get::<Dict<'_>>("AcroForm")?.get("XFA")
}

/// The values of an XFA form. Its pages may be no more than a request to use another viewer.
pub(super) fn form_data(pdf: &Pdf, context: &mut Context) -> Result<Vec<Section>> {
    let packets = match form_definition(pdf) {
        Some(Object::Array(packets)) => packets.iter::<Object<'_>>().collect(),
        Some(whole) => vec![whole],
        None => return Ok(Vec::new()),
    };
    let mut source = Vec::new();
    for packet in packets.into_iter().filter_map(Object::into_stream) {
        let data = packet.decoded().unwrap_or_default();
        context.count_unpacked(data.len() as u64)?;
        source.extend_from_slice(&data);
    }
    let source = encoding_rs::UTF_8.decode(&source).0;
    let Some(form) = context.optional("its XFA form", xml::parse(Format::Pdf, &source))? else {
        return Ok(Vec::new());
    };
    let root = form.root_element();
    let mut blocks = Vec::new();
    let form_fields =
        catalog(pdf).get::<Dict<'_>>("AcroForm").and_then(|form| form.get::<Array<'_>>("Fields"));
    let has_own_pages = form_fields.is_some_and(|fields| fields.raw_iter().next().is_some());
    if catalog(pdf).get("NeedsRendering") == Some(true) || !has_own_pages {
        context.loss("it is an XFA form; its words and values are read, but not its layout");
        let printed = root.below("template").into_iter().flat_map(|it| it.all_below("value"));
        let printed =
            printed.flat_map(Element::elements).filter(|it| matches!(it.name(), "text" | "exData"));
        blocks.push(Block::note(
            "words of the form",
            printed.map(|it| Block::paragraph(&it.all_text())).collect(),
        ));
    }
    let data = root.below("datasets").and_then(|sets| sets.child("data"));
    let values = data
        .iter()
        .flat_map(Node::descendants)
        .filter(|it| it.is_text() && !it.all_text().trim().is_empty());
    let rows = values.map(|value| {
        let mut path: Vec<_> = value.ancestors().skip(1).take(2).map(Element::name).collect();
        path.reverse();
        vec![Cell::plain(&path.join(".")), Cell::plain(&value.all_text())]
    });
    let mut rows: Vec<_> = rows.collect();
    if !rows.is_empty() {
        rows.insert(0, vec![Cell::plain("Field"), Cell::plain("Value")]);
    }
    blocks.push(Block::note("values of the form", vec![Block::Table(rows)]));
    Ok(Section::body(blocks))
}
