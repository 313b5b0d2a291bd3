//! Stored conversations, as front ends read and change them.

mod export;
mod import;
mod inspect;
mod service;

pub use export::{ExportLine, ExportedFile, MissingFile};
pub use import::ImportFile;
pub use inspect::{Excerpt, Inspection};
pub use service::Conversations;
