//! One line of Damda's own export.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use damda_core::{ContentHash, MediaRef, Message, Part};
use damda_engine::{ExportLine, ExportedFile, ImportFile, MissingFile};
use damda_store::Imported;

use super::batch::Batch;
use crate::cli;

/// `known` are the files of the lines before.
pub(super) fn parse(
    line: &str,
    known: &mut HashSet<ContentHash>,
    batch: &mut Batch,
) -> Result<Imported, String> {
    if !line.trim_start().starts_with('{') {
        return Err(
            "it is not a JSON object; write one message a line, with no list around them".into()
        );
    }
    let line: ExportLine = serde_json::from_str(line)
        .map_err(|error| error.to_string().replace("at line 1 column", "at column"))?;
    let conversation = cli::name(&line.conversation)
        .map_err(|problem| format!("`conversation` cannot be used: {problem}"))?;
    cli::name(&line.id).map_err(|problem| format!("`id` cannot be used: {problem}"))?;
    let mut attached = Vec::new();
    for ExportedFile { name, mime, base64, text } in line.attachments.unwrap_or_default() {
        let bytes = BASE64_STANDARD
            .decode(base64.replace(['\r', '\n'], ""))
            .map_err(|error| format!("{name} is not base64 ({error})"))?;
        let media = MediaRef::new(name, mime, ContentHash::of(&bytes), bytes.len() as u64);
        known.insert(media.hash);
        batch.bytes += bytes.len();
        batch.files.insert(media.hash, ImportFile { bytes: Some(bytes), text });
        attached.push(media);
    }
    for MissingFile { name, hash, text } in line.missing.unwrap_or_default() {
        batch.notes.push(format!("note: {name} was missing when {conversation} was exported"));
        known.insert(hash);
        batch.files.entry(hash).or_insert(ImportFile { bytes: None, text });
    }
    let mut message = Message::new(
        line.role,
        line.parts.unwrap_or_else(|| {
            Vec::from_iter((!line.text.is_empty()).then(|| Part::text(&line.text)))
        }),
    );
    if let Some(missing) = message.media().find(|media| !known.contains(&media.hash)) {
        return Err(format!(
            "`parts` refers to {}, which is not among the attachments",
            missing.name
        ));
    }
    if message.text() != line.text {
        return Err(
            "`text` differs from the text in `parts`; change both, or remove `parts`".into()
        );
    }
    attached.retain(|file| message.media().all(|media| media.hash != file.hash));
    message.parts.splice(..0, attached.into_iter().map(Part::Media));
    message.id = line.id.into();
    message.name = line.name;
    message.usage = line.usage;
    message.model = line.model;
    message.status = line.status.unwrap_or_default();
    message.is_interrupted = line.interrupted == Some(true);
    message.created_at = line.created_at.unwrap_or(message.created_at);
    if let Some(fact) = line.facts.iter().flatten().find(|fact| !line.text.contains(&fact.text)) {
        return Err(format!(
            "the fact {} is not in `text`; change both, or remove `facts`",
            fact.id
        ));
    }
    Ok(Imported { conversation, title: line.title, message, facts: line.facts })
}
