//! Asks one question until its answer can be used.

use std::io::{BufRead, Write};

use anyhow::Result;

use crate::terminal;
use crate::usage_error::usage;

/// Enter alone takes the default, and so does the end of the input, unless it follows a mistake.
pub(super) fn ask<T>(
    question: &str,
    default: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<T> {
    let mut mistake = None;
    loop {
        let offer = if default.is_empty() { String::new() } else { format!(" [{default}]") };
        write!(std::io::stderr(), "{question}{offer}: ")?;
        let line = match (std::io::stdin().lock().lines().next(), mistake) {
            (None, Some(problem)) => return Err(usage(format!("{problem}; nothing was written"))),
            (line, _) => line.transpose()?.unwrap_or_default(),
        };
        match parse(Some(line.trim()).filter(|line| !line.is_empty()).unwrap_or(default)) {
            Ok(value) => return Ok(value),
            Err(problem) => {
                terminal::note(&format!("That cannot be used: {problem}."));
                mistake = Some(problem);
            }
        }
    }
}
