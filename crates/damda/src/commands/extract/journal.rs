//! Keeps the rows of an unfinished run, so that its files are not read or paid for again.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use damda_core::ContentHash;
use serde::Serialize;

use super::row::Row;

/// The rows hold the files' values, and nothing else would delete those of an abandoned run.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Journal {
    path: PathBuf,
    file: File,
    /// By file and stamp.
    rows: HashMap<(String, String), Row>,
}

impl Journal {
    /// A run is the same if it names the same files, and `way` is the same.
    pub fn open(folder: &Path, files: &[PathBuf], way: &impl Serialize) -> Result<Self> {
        let places =
            files.iter().map(|file| std::path::absolute(file).unwrap_or_else(|_| file.clone()));
        let places: Vec<String> =
            places.map(|place| place.to_string_lossy().into_owned()).collect();
        let run = ContentHash::of(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), places, way))?);
        let path = folder.join(format!("{run}.jsonl"));
        Self::at(folder, &path)
            .with_context(|| format!("cannot keep progress in {}", folder.display()))
    }

    fn at(folder: &Path, path: &Path) -> io::Result<Self> {
        damda_core::folder::create_private(folder)?;
        for entry in folder.read_dir()?.flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
                fs::remove_file(entry.path())?;
            }
        }
        let file = OpenOptions::new().create(true).append(true).open(path)?;
        let kept = fs::read(path)?;
        // A line that was cut off by a crash is passed over.
        let lines = kept.split(|&byte| byte == b'\n');
        let rows = lines.filter_map(|line| serde_json::from_slice::<(String, Row)>(line).ok());
        let rows = rows.map(|(stamp, row)| ((row.file.clone(), stamp), row)).collect();
        Ok(Self { path: path.to_owned(), file, rows })
    }

    pub fn finished(&self, file: &Path, stamp: &str) -> Option<Row> {
        self.rows.get(&(file.to_string_lossy().into_owned(), stamp.to_owned())).cloned()
    }

    pub fn add(&self, stamp: &str, row: &Row) -> Result<()> {
        let line = format!("\n{}", serde_json::to_string(&(stamp, row))?);
        let written = (&self.file).write_all(line.as_bytes());
        written.with_context(|| format!("cannot write to {}", self.path.display()))
    }

    pub fn remove(self) -> Result<()> {
        drop(self.file);
        match fs::remove_file(&self.path) {
            // The same command may have run twice at once.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot delete {}", self.path.display())),
        }
    }
}
