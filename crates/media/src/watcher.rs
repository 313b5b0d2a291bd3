//! Follows the reading of one long file.

use std::fmt;
use std::sync::Arc;

/// How far a long file has been read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadSoFar {
    /// What is counted: `seconds` of sound, or scanned `pages`.
    pub unit: &'static str,
    /// How many have been read.
    pub done: u64,
    /// How many will be.
    pub total: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Watcher(pub(crate) Option<Arc<dyn Fn(ReadSoFar) + Send + Sync>>);

impl Watcher {
    pub(crate) fn tell(&self, unit: &'static str, done: u64, total: u64) {
        if let Some(watch) = &self.0 {
            watch(ReadSoFar { unit, done, total });
        }
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Watcher")
    }
}
