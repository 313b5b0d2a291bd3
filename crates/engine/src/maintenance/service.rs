//! What maintenance works with.

use std::sync::Arc;

use damda_memory::Memory;
use damda_store::Store;

use crate::attachments::Attachments;
use crate::storage_limits::StorageLimits;
use crate::usage::{Accounting, TokenRatios};

/// Keeps stored data searchable, summarized and free of what was deleted.
pub struct Maintenance {
    pub(crate) store: Arc<Store>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) attachments: Arc<Attachments>,
    pub(crate) accounting: Accounting,
    pub(crate) token_ratios: TokenRatios,
    pub(crate) limits: StorageLimits,
    /// The size of the operator's system prompt.
    pub(crate) system_tokens: u32,
    /// Whether the data has moved to another database, which may have originals in the same place.
    pub(crate) has_moved: bool,
}
