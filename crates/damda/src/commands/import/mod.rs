//! `damda conversations import`. The file is read twice: to check all of it, and then to store it.

mod batch;
mod line;
mod reader;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use damda_core::{ContentHash, OwnerId};
use damda_engine::{Engine, TurnError};
use damda_memory::import::Options;
use damda_store::{OwnerName, StoreError};
use tempfile::NamedTempFile;

use crate::{cli, terminal};

pub async fn run(engine: &Engine, owner: &OwnerName, arguments: cli::Import) -> Result<()> {
    let name = arguments.file.display();
    let copy = copy_of_pipe(&arguments.file).with_context(|| format!("cannot read {name}"))?;
    let path = copy.as_ref().map_or(&*arguments.file, NamedTempFile::path);
    let mut options = Options::default();
    options.timezone = engine.timezone().clone();
    options.own_name = arguments.me;
    options.is_day_first = arguments.date_order.map(|order| order == "day");

    let owner = engine.owner(owner).await?;
    if let Err(problem) = check(engine, &owner, path, options.clone()).await {
        let flag = if problem.to_string().contains("two ways") { " with --date-order" } else { "" };
        return Err(anyhow!("{name}, {problem:#}{flag}; nothing was imported"));
    }
    let payer = engine.payer(&owner, None);
    let (mut total, mut added) = (0, 0);
    let mut batches = reader::batches(path.to_owned(), options);
    while let Some(batch) = batches.recv().await {
        let storing = async {
            let batch = batch?;
            batch.notes.iter().for_each(|note| terminal::note(note));
            total += batch.messages.len() as u64;
            let importing = engine.conversations().import(&owner, batch.messages, batch.files);
            anyhow::Ok(payer.paying_for(importing).await?)
        };
        added += storing.await.with_context(|| {
            format!("the import stopped after {added} messages; run it again to go on")
        })?;
    }
    engine.memory().update_profile(&owner, None).await?;
    if let Err(error) = payer.paying_for(engine.memory().index(&owner)).await {
        terminal::note(&format!(
            "note: the messages are searchable by keyword alone for now: {error}"
        ));
    }
    engine.memory().index_vectors(&owner).await?;
    Ok(terminal::line(format!("Imported {added} messages; {} were already there.", total - added))?)
}

/// A pipe can be read only once.
fn copy_of_pipe(path: &Path) -> std::io::Result<Option<NamedTempFile>> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        return Ok(None);
    }
    let mut copy = NamedTempFile::new()?;
    std::io::copy(&mut file, &mut copy)?;
    Ok(Some(copy))
}

/// Finds what cannot be read, and any id with two contents, in the file or in the database.
async fn check(engine: &Engine, owner: &OwnerId, path: &Path, options: Options) -> Result<()> {
    let mut contents = HashMap::new();
    let mut batches = reader::batches(path.to_owned(), options);
    while let Some(batch) = batches.recv().await {
        let batch = batch?;
        let conflict =
            |index: usize| anyhow!("{}: {}", batch.places[index], StoreError::Conflict { index });
        for (index, imported) in batch.messages.iter().enumerate() {
            let message = &imported.message;
            let id = ContentHash::of(format!("{}\n{}", imported.conversation, message.id));
            let content = ContentHash::of(serde_json::to_vec(&(message.role, &message.parts))?);
            if *contents.entry(id).or_insert(content) != content {
                return Err(conflict(index));
            }
        }
        match engine.conversations().check_import(owner, batch.messages).await {
            Err(TurnError::Store(StoreError::Conflict { index })) => return Err(conflict(index)),
            checked => checked?,
        }
    }
    Ok(())
}
