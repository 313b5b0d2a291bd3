//! Shows models being downloaded.

use std::sync::{Mutex, PoisonError};

use damda_core::units;
use indicatif::{ProgressBar, ProgressStyle};

/// A bar on a terminal; elsewhere, a line for each quarter.
#[derive(Default)]
pub struct Downloads(Mutex<Option<ProgressBar>>);

impl damda_local::Progress for Downloads {
    fn update(&self, repo: &str, done: u64, total: u64) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = current.get_or_insert_with(|| {
            super::note(&format!("Downloading {repo} ({}), once.", units::bytes(total)));
            let style = ProgressStyle::with_template(
                "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            );
            ProgressBar::new(total)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_position(done)
        });
        if bar.is_hidden() && done * 4 / total > bar.position() * 4 / total {
            super::note(&format!("  {} of {}", units::bytes(done), units::bytes(total)));
        }
        bar.set_position(done);
        if done == total {
            bar.finish_and_clear();
            *current = None;
        }
    }
}
