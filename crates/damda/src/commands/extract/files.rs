//! Lists the files to be read.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::cli::Extract;
use crate::usage_error::usage;

pub struct Listed {
    pub path: PathBuf,
    /// Its size and time of change, or why it cannot be read.
    pub stamp: Result<String, String>,
}

/// Each file once, in the order given, and a folder's by name.
pub fn list(arguments: &Extract) -> Result<Vec<Listed>> {
    // A folder may hold this command's own files.
    let own = [Some(&arguments.schema), arguments.csv.as_ref()].into_iter().flatten();
    let own: HashSet<PathBuf> = own.filter_map(|path| path.canonicalize().ok()).collect();
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for root in &arguments.files {
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry)) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    let real = entry.path().canonicalize().unwrap_or_else(|_| entry.path().into());
                    if (entry.depth() == 0 || !own.contains(&real)) && seen.insert(real) {
                        let stamp = entry.metadata().map(stamp).map_err(|error| cause(&error));
                        files.push(Listed { path: entry.into_path(), stamp });
                    }
                }
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().map_or_else(|| root.clone(), Path::to_owned);
                    files.push(Listed { path, stamp: Err(cause(&error)) });
                }
            }
        }
    }
    if files.is_empty() {
        return Err(usage("there is no file in the folders that were named"));
    }
    Ok(files)
}

/// What operating systems leave in folders, and this command's output if it is sent there.
fn is_clutter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    name.starts_with('.')
        || name.ends_with(".jsonl")
        || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.as_str())
}

fn stamp(metadata: Metadata) -> String {
    let changed = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    format!("{} {}", metadata.len(), changed.unwrap_or_default().as_nanos())
}

fn cause(error: &walkdir::Error) -> String {
    error.io_error().map_or_else(|| error.to_string(), ToString::to_string)
}
