//! Converts a model's layers to one byte a weight, and keeps the result for the next start.
//!
//! The file is only the layers' panels, in the order of their names. Where each begins follows from
//! the shapes in the original.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};
use rayon::prelude::*;

use super::kernel::COLUMNS;
use super::matrix::{Matrix, panel_bytes, write_panel};
use crate::nn::table::{Table, map};

/// Give it a new number whenever the same weights would be converted differently.
const FILE: &str = "int8-v1";

fn length(table: &Table) -> usize {
    table.rows.div_ceil(COLUMNS) * panel_bytes(table.columns)
}

/// The copy is kept in `folder`. Without one, or if that cannot be written, it stays in memory.
pub(crate) fn convert(
    mut tables: Vec<(String, Table)>,
    folder: Option<&Path>,
) -> io::Result<HashMap<String, Matrix>> {
    tables.sort_by(|left, right| left.0.cmp(&right.0));
    let total = tables.iter().map(|(_, table)| length(table)).sum();
    let kept = || map(&folder?.join(FILE)).ok().filter(|file| file.len() == total);
    let memory = Arc::new(match kept() {
        Some(file) => file,
        None => {
            let made = in_memory(&tables, total)?;
            let saved = folder.and_then(|folder| save(&made, folder).ok());
            saved.and_then(|()| kept()).unwrap_or(made)
        }
    });
    let mut end = 0;
    let place = |(name, table): (String, Table)| {
        let panels = end..end + length(&table);
        end = panels.end;
        (
            name,
            Matrix { memory: memory.clone(), panels, inputs: table.columns, outputs: table.rows },
        )
    };
    Ok(tables.into_iter().map(place).collect())
}

fn in_memory(tables: &[(String, Table)], total: usize) -> io::Result<Mmap> {
    let mut memory = MmapMut::map_anon(total)?;
    let mut start = 0;
    for (_, table) in tables {
        let panels = memory[start..][..length(table)].par_chunks_mut(panel_bytes(table.columns));
        panels.enumerate().for_each(|(at, panel)| {
            let first = at * COLUMNS;
            write_panel(
                &table.rows_from(first, COLUMNS.min(table.rows - first)),
                table.columns,
                panel,
            );
        });
        table.release();
        start += length(table);
    }
    memory.make_read_only()
}

/// The file appears whole or not at all. The lock keeps two processes off one draft.
fn save(panels: &[u8], folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    let draft = folder.join("draft");
    let written = File::create(&draft).and_then(|mut file| {
        file.write_all(panels)?;
        file.sync_all()
    });
    written.and_then(|()| fs::rename(&draft, folder.join(FILE))).inspect_err(|_| {
        // A full disk needs the room more.
        let _ = fs::remove_file(&draft);
    })
}
