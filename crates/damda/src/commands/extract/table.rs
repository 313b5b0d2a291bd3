//! Writes the rows as a CSV file that a spreadsheet opens unchanged, and runs nothing of.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::{Builder, NamedTempFile};

use super::row::Row;
use crate::usage_error::usage;

/// Excel shows a longer number with an exponent, and keeps only its first 15 digits.
const LONGEST_NUMBER: usize = 11;

pub struct Table {
    path: PathBuf,
    /// Takes the place of the file at `path` once it is whole.
    draft: NamedTempFile,
    /// The schema's properties, in its order.
    properties: Vec<String>,
    columns: Vec<String>,
    rows: Vec<(Row, HashMap<String, String>)>,
}

impl Table {
    /// Fails now, and not after the work, if the file cannot be written.
    pub fn new(path: &Path, schema: &Value) -> Result<Self> {
        let unwritable = |cause: &dyn std::fmt::Display| {
            usage(format!("cannot write {}: {cause}", path.display()))
        };
        let whole = std::path::absolute(path).map_err(|cause| unwritable(&cause))?;
        let folder = whole
            .parent()
            .filter(|_| !whole.is_dir())
            .ok_or_else(|| unwritable(&"it is a folder"))?;
        // A temporary file would be private, unlike the files that a user saves.
        let draft = Builder::new().make_in(folder, |path| File::create_new(path));
        let draft = draft.map_err(|cause| unwritable(&cause.kind()))?;
        let properties = schema["properties"].as_object().into_iter().flatten();
        let properties = properties.map(|(name, _)| name.clone()).collect();
        Ok(Self { path: whole, draft, properties, columns: Vec::new(), rows: Vec::new() })
    }

    pub fn add(&mut self, row: &Row) {
        let mut cells = Vec::new();
        flatten(&row.value, "", &mut cells);
        for (column, _) in &cells {
            if !self.columns.contains(column) {
                self.columns.push(column.clone());
            }
        }
        self.rows.push((Row { evidence: Vec::new(), ..row.clone() }, cells.into_iter().collect()));
    }

    pub fn save(mut self) -> Result<()> {
        let is_under = |column: &str, property: &str| {
            column
                .strip_prefix(property)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        for property in &self.properties {
            if !self.columns.iter().any(|column| is_under(column, property)) {
                self.columns.push(property.clone());
            }
        }
        self.columns.sort_by_key(|column| {
            self.properties
                .iter()
                .position(|property| is_under(column, property))
                .unwrap_or(usize::MAX)
        });
        let mut write = || -> Result<()> {
            // The byte order mark makes Excel read it as UTF-8.
            self.draft.write_all("\u{feff}".as_bytes())?;
            let mut table = csv::WriterBuilder::new()
                .terminator(csv::Terminator::CRLF)
                .from_writer(&mut self.draft);
            let headings = ["file"].into_iter().chain(self.columns.iter().map(String::as_str));
            table.write_record(headings.chain(["error", "notes"]).map(as_text))?;
            for (row, cells) in &self.rows {
                let values = self
                    .columns
                    .iter()
                    .map(|column| cells.get(column).cloned().unwrap_or_default());
                let remarks = [row.error.clone().unwrap_or_default(), row.notes.join("; ")];
                table.write_record(
                    [as_text(&row.file)]
                        .into_iter()
                        .chain(values)
                        .chain(remarks.map(|text| as_text(&text))),
                )?;
            }
            Ok(table.flush()?)
        };
        let written = write().and_then(|()| Ok(self.draft.persist(&self.path).map(drop)?));
        written.with_context(|| {
            format!(
                "cannot write {}; the same command tries again without reading the files",
                self.path.display()
            )
        })
    }
}

/// An object's fields become columns such as `address.city`, and a list stays whole.
fn flatten(value: &Value, path: &str, cells: &mut Vec<(String, String)>) {
    let column = if path.is_empty() { "value" } else { path }.to_owned();
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (name, inner) in fields {
                flatten(
                    inner,
                    &if path.is_empty() { name.clone() } else { format!("{path}.{name}") },
                    cells,
                );
            }
        }
        Value::String(text) => cells.push((column, as_text(text))),
        other => cells.push((column, other.to_string())),
    }
}

/// An apostrophe goes before text that a spreadsheet would run as a formula, or cut as a number.
fn as_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_cut = text.bytes().all(|byte| byte.is_ascii_digit())
        && (text.len() > LONGEST_NUMBER || (text.len() > 1 && text.starts_with('0')));
    if is_formula || is_cut { format!("'{text}") } else { text.to_owned() }
}
