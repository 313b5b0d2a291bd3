//! Writing to the terminal: results on stdout, notes on stderr.

#[cfg(feature = "local")]
mod downloads;
mod files;
mod printer;

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

#[cfg(feature = "local")]
pub use downloads::Downloads;
pub use files::write_new;
pub use printer::Printer;

/// Drops control characters, with which a model's or a file's text could drive the terminal.
fn harmless(text: &str) -> Cow<'_, str> {
    let drives = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains(drives) { text.replace(drives, "").into() } else { text.into() }
}

/// A line on stderr. There is nowhere to report its failure.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Text on stdout; a pipe gets it unchanged.
pub fn write(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let text = if out.is_terminal() { harmless(text) } else { text.into() };
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn line(text: impl std::fmt::Display) -> io::Result<()> {
    write(&format!("{text}\n"))
}

/// Rows in aligned columns, under the first. A column whose heading is in `numeric` is set right.
pub fn table(rows: &[Vec<String>], numeric: &[&str]) -> io::Result<()> {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let columns: Vec<_> = rows
        .first()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(at, heading)| (width(at), numeric.contains(&heading.as_str())))
        .collect();
    for row in rows {
        let cells = row.iter().zip(&columns).map(|(cell, &(width, right))| {
            if right { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        line(cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Shows long work as a bar on a terminal, and elsewhere as a line for each tenth.
pub fn progress(line: fn(u64, u64) -> String) -> impl Fn(u64, u64) + Send + Sync {
    let bar = indicatif::ProgressBar::no_length();
    move |done, total| {
        let before = Some(bar.position()).filter(|&before| before < done).unwrap_or(0);
        if before == 0 || (bar.is_hidden() && done * 10 / total.max(1) > before * 10 / total.max(1))
        {
            note(&line(done, total));
        }
        bar.set_length(total);
        bar.set_position(done);
        if done == total {
            bar.finish_and_clear();
            bar.reset();
        }
    }
}
