//! How much is kept, and for how long.

use std::num::{NonZeroU32, NonZeroU64};

/// The operator's limits on stored data.
#[derive(Debug, Clone, Copy)]
pub struct StorageLimits {
    /// Older messages are erased.
    pub retention_days: Option<NonZeroU32>,
    /// For one owner's messages and originals together.
    pub max_owner_bytes: Option<NonZeroU64>,
    /// For transcripts, descriptions and fitted copies on this machine.
    pub max_derived_bytes: u64,
    /// For the attachments that one turn names by URL.
    pub max_download_bytes: u64,
}
