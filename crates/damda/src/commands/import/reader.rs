//! Reads a file of any known kind into batches.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use damda_memory::MemoryError;
use damda_memory::import::{self, Exported, Options};
use damda_store::Imported;
use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::batch::Batch;
use super::line;

/// An error ends the batches, and reads well after the file's name and a comma.
pub(super) fn batches(path: PathBuf, options: Options) -> Receiver<Result<Batch>> {
    let (sender, receiver) = channel(1);
    std::thread::spawn(move || {
        let last = read(path, &options, &sender);
        let _ = sender.blocking_send(last);
    });
    receiver
}

/// Sends the full batches, and gives the last.
fn read(path: PathBuf, options: &Options, sender: &Sender<Result<Batch>>) -> Result<Batch> {
    let send = |full: Option<Batch>| {
        let is_sent = full.is_none_or(|batch| sender.blocking_send(Ok(batch)).is_ok());
        is_sent.then_some(()).ok_or_else(|| MemoryError::Invalid("the import was stopped".into()))
    };
    let mut batch = Batch::default();
    let (mut count, mut own) = (0, 0);
    let outcome = import::read(
        &path,
        options,
        |Exported { conversation, title, message, is_own, .. }| {
            count += 1;
            own += u64::from(is_own);
            let facts = (!is_own).then(Vec::new);
            send(batch.add(
                format!("message {count}"),
                Imported { conversation, title: Some(title), message, facts },
            ))
        },
    )?;
    if let Some(outcome) = outcome {
        let left_out = outcome.files_left_out;
        batch.notes.extend(
            (left_out > 0).then(|| format!("note: {left_out} attached files were left out")),
        );
        batch.notes.extend((own == 0 && count > 0).then(|| {
            format!("note: no message is known to be yours, so none goes into your profile; --me gives your name in {}", outcome.product)
        }));
        return Ok(batch);
    }
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(File::open(path)?);
    let mut known = HashSet::new();
    for (text, number) in BufReader::new(text).lines().zip(1_u64..) {
        let place = format!("line {number}");
        let text = text.map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => anyhow!("{place}: it is not UTF-8"),
            _ => error.into(),
        })?;
        if !text.trim().is_empty() {
            let imported = line::parse(&text, &mut known, &mut batch)
                .map_err(|problem| anyhow!("{place}: {problem}"))?;
            send(batch.add(place, imported))?;
        }
    }
    Ok(batch)
}
