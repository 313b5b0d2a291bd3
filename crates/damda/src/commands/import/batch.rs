//! As many messages as are held in memory, and stored in one transaction.

use std::collections::HashMap;

use damda_core::ContentHash;
use damda_engine::ImportFile;
use damda_store::Imported;

const MAX_MESSAGES: usize = 1000;
const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Batch {
    pub(super) messages: Vec<Imported>,
    /// Where each is in the file, such as `line 3`.
    pub(super) places: Vec<String>,
    pub(super) files: HashMap<ContentHash, ImportFile>,
    pub(super) notes: Vec<String>,
    pub(super) bytes: usize,
}

impl Batch {
    /// Gives the batch, and begins another, once it is full.
    pub(super) fn add(&mut self, place: String, imported: Imported) -> Option<Self> {
        self.bytes += imported.message.text().len();
        self.messages.push(imported);
        self.places.push(place);
        (self.messages.len() >= MAX_MESSAGES || self.bytes >= MAX_BYTES)
            .then(|| std::mem::take(self))
    }
}
