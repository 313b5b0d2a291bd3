//! A ZIP archive of documents and pictures.

use bytes::Bytes;

use super::context::Context;
use super::model::{Block, Section};
use super::package::Package;
use crate::Format;
use crate::error::Result;

pub(super) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let mut package = Package::open(Format::Zip, bytes, context)?;
    let mut files: Vec<_> = package.names.clone().into_iter().enumerate().collect();
    files.retain(|(_, name)| !name.ends_with('/') && !is_system_file(name));
    for (index, name) in &files {
        if let Some(data) = context.optional(name, package.entry(*index))? {
            context.attach(name, data)?;
        }
    }
    let names: Vec<_> = files.into_iter().map(|(_, name)| name).collect();
    Ok(Section::body(vec![Block::note(
        "files in the archive",
        vec![Block::Verbatim(names.join("\n"))],
    )]))
}

fn is_system_file(name: &str) -> bool {
    name.split('/').any(|step| matches!(step, "__MACOSX" | ".DS_Store" | "Thumbs.db"))
}
