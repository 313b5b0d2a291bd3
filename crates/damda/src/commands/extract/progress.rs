//! Prints each row, and shows on stderr how far the run is and what it has cost.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::row::Row;
use crate::terminal;

/// What became of one file.
pub struct Outcome {
    pub row: Row,
    /// Whether a model was missing or failed, so that the run is worth repeating.
    pub awaits_retry: bool,
    pub was_done_before: bool,
    /// Of each call to a model, where its prices are known.
    pub costs_usd: Vec<Option<f64>>,
}

/// A bar on a terminal; elsewhere, a line for each file.
pub struct Progress {
    bar: ProgressBar,
    total: usize,
    done: usize,
    done_before: usize,
    pub failed: usize,
    /// `None` once a model without known prices has answered.
    cost_usd: Option<f64>,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos} of {len}, {eta} left, {msg}");
        let bar = ProgressBar::new(total as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, total, done: 0, done_before: 0, failed: 0, cost_usd: Some(0.0) }
    }

    pub fn show(&mut self, outcome: &Outcome) -> Result<()> {
        let row = &outcome.row;
        self.done += 1;
        self.done_before += usize::from(outcome.was_done_before);
        self.failed += usize::from(row.error.is_some());
        self.cost_usd = outcome.costs_usd.iter().copied().chain([self.cost_usd]).sum();
        let line = serde_json::to_string(row)?;
        // The bar is locked while it is suspended.
        let has_no_bar = self.bar.is_hidden();
        self.bar.suspend(|| {
            if has_no_bar && !outcome.was_done_before {
                terminal::note(&format!(
                    "{} of {}, {}: {}",
                    self.done,
                    self.total,
                    self.cost(),
                    row.file
                ));
            }
            row.notes
                .iter()
                .for_each(|note| terminal::note(&format!("note: {}: {note}", row.file)));
            row.error
                .iter()
                .for_each(|error| terminal::note(&format!("error: {}: {error}", row.file)));
            terminal::line(line)
        })?;
        self.bar.set_message(self.cost());
        self.bar.inc(1);
        Ok(())
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        let Self { total, done, done_before, failed, .. } = self;
        let before = if *done_before > 0 {
            format!(" ({done_before} in an earlier run)")
        } else {
            String::new()
        };
        terminal::note(&format!(
            "{done} of {total} files done{before}, {failed} failed, {}.",
            self.cost()
        ));
    }

    fn cost(&self) -> String {
        self.cost_usd
            .map_or("cost unknown".into(), |cost| format!("cost {}", damda_engine::dollars(cost)))
    }
}
