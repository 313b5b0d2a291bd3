//! `damda conversations export` and `import`: JSON Lines, one message a line.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use damda_core::{ContentHash, Conversation, MediaRef, Message, Part};
use damda_engine::{Engine, ExportLine, ExportedFile, ImportFile, MissingFile, TurnError};
use damda_store::{Imported, OwnerName, Page, StoreError};

use crate::{cli, terminal};

const PAGE: u32 = 200;
/// An import is one transaction, held in memory.
const MAX_IMPORT_BYTES: u64 = 2_000_000_000;

/// Gives the files that could not be read.
pub async fn export(engine: &Engine, conversation: &Conversation) -> Result<Vec<String>> {
    let mut after = 0;
    let mut lost = Vec::new();
    loop {
        let page = engine.conversations().messages(conversation, Page::after(after, PAGE)).await?;
        let Some(last) = page.last() else { return Ok(lost) };
        after = last.seq;
        for message in page {
            let line = engine.conversations().export(conversation, message).await?;
            let missing = line.missing.iter().flatten();
            lost.extend(missing.map(|file| format!("{} (in {})", file.name, line.conversation)));
            terminal::line(serde_json::to_string(&line)?)?;
        }
    }
}

type Files = HashMap<ContentHash, ImportFile>;

pub async fn import(engine: &Engine, owner: &OwnerName, path: &Path) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    if path.metadata().with_context(unreadable)?.len() > MAX_IMPORT_BYTES {
        bail!("{} is over the limit of 2 GB; import it in parts", path.display());
    }
    let bytes = std::fs::read(path).with_context(unreadable)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let bad_line = |number: usize, problem: &dyn std::fmt::Display| {
        anyhow!("{}, line {number}: {problem}; nothing was imported", path.display())
    };
    let mut numbers = Vec::new();
    let mut messages = Vec::new();
    let mut files = Files::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        if malformed && line.contains('\u{fffd}') {
            return Err(bad_line(number, &"it is not UTF-8"));
        }
        messages.push(parse(line, &mut files).map_err(|problem| bad_line(number, &problem))?);
        numbers.push(number);
    }

    let owner = engine.owner(owner).await?;
    let total = messages.len() as u64;
    let payer = engine.payer(&owner, None);
    let added = payer.paying_for(engine.conversations().import(&owner, messages, files)).await;
    let added = added.map_err(|error| match error {
        TurnError::Store(error @ StoreError::Conflict { index }) => {
            bad_line(numbers[index], &error)
        }
        other => other.into(),
    })?;
    if let Err(error) = payer.paying_for(engine.memory().index(&owner)).await {
        terminal::note(&format!(
            "note: the messages are searchable by keyword alone for now: {error}"
        ));
    }
    engine.memory().index_vectors(&owner).await?;
    Ok(terminal::line(format!("Imported {added} messages; {} were already there.", total - added))?)
}

fn parse(line: &str, files: &mut Files) -> Result<Imported, String> {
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
        files.insert(media.hash, ImportFile { bytes: Some(bytes), text });
        attached.push(media);
    }
    for MissingFile { name, hash, text } in line.missing.unwrap_or_default() {
        terminal::note(&format!("note: {name} was missing when {conversation} was exported"));
        files.entry(hash).or_insert(ImportFile { bytes: None, text });
    }
    let mut message = Message::new(
        line.role,
        line.parts.unwrap_or_else(|| {
            Vec::from_iter((!line.text.is_empty()).then(|| Part::text(&line.text)))
        }),
    );
    if let Some(missing) = message.media().find(|media| !files.contains_key(&media.hash)) {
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
    Ok(Imported { conversation, title: line.title, message })
}
