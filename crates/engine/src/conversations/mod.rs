//! Stored conversations, as front ends read and change them.

mod edits;
mod end_users;
mod export;
mod import;
mod inspect;
mod profile;
mod service;
mod turn_summary;
mod turns;
mod uploads;

pub use export::{ExportLine, ExportedFile, MissingFile};
pub use import::ImportFile;
pub use inspect::{Excerpt, Inspection};
pub use profile::{Asker, FACTS_CONVERSATION};
pub use service::Conversations;
pub use turn_summary::{Shortfall, TurnState, TurnSummary};
