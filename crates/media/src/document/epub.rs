//! A book: its chapters, in the order of its spine.

use std::collections::HashMap;

use bytes::Bytes;
use quick_xml::events::Event;

use super::context::Context;
use super::html;
use super::model::{Block, Section};
use super::package::{Package, resolve};
use super::xml::{self, Element};
use crate::error::Result;
use crate::{Format, MediaError};

pub(super) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let mut package = Package::open(Format::Epub, bytes, context)?;
    let container = package.xml("META-INF/container.xml", context)?;
    let container = xml::parse(Format::Epub, &container)?;
    let name = container.root_element().below("rootfile").and_then(|file| file.get("full-path"));
    let name = name.ok_or_else(|| MediaError::damaged(Format::Epub, "it has no table of parts"))?;
    let text = package.xml(name, context)?;
    let contents = xml::parse(Format::Epub, &text)?;
    let root = contents.root_element();
    let parts: HashMap<_, _> =
        root.all_below("item").filter_map(|it| it.get("id").zip(it.get("href"))).collect();
    // Fonts are listed here too, in books that are not locked.
    let encrypted = package.xml("META-INF/encryption.xml", context).unwrap_or_default();

    let mut blocks = Vec::from_iter(
        root.below("title").map(|it| Block::note("title", vec![Block::paragraph(&it.all_text())])),
    );
    for chapter in root.all_below("itemref").filter_map(|entry| parts.get(entry.get("idref")?)) {
        let chapter = resolve(name, chapter);
        if encrypted.contains(&format!("\"{chapter}\"")) {
            return Err(MediaError::Unsupported("the book is protected by DRM".into()));
        }
        let read = package.xml(&chapter, context).and_then(|source| {
            let mut pictures = |address: &str| package.shared_bytes(&resolve(&chapter, address));
            html::read(&as_html(&source).unwrap_or(source), &mut pictures, context)
        });
        blocks.extend(context.optional(&chapter, read)?.into_iter().flatten());
    }
    Ok(Section::body(blocks))
}

/// In HTML, XHTML's `<title/>` would stay open and take in the whole chapter.
fn as_html(xhtml: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(xhtml);
    let mut writer = quick_xml::Writer::new(Vec::new());
    loop {
        match reader.read_event().ok()? {
            Event::Empty(tag) if tag.local_name().as_ref() != "br" => {
                writer.write_event(Event::Start(tag.borrow())).ok()?;
                writer.write_event(Event::End(tag.to_end())).ok()?;
            }
            Event::Eof => return String::from_utf8(writer.into_inner()).ok(),
            other => writer.write_event(other).ok()?,
        }
    }
}
