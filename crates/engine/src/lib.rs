//! One turn of a conversation in Damda. Read `turn.rs` first.
//!
//! This crate is internal: its API changes without notice.

mod admit;
mod attempts;
mod background;
mod chat_command;
mod deliver;
mod error;
mod lease;
mod models;
mod phrases;
mod prompt;
mod render;
mod report;
mod schema;
mod turn;
mod upkeep;

use std::sync::Arc;

use damda_media::Media;
use damda_memory::Memory;
use damda_store::{MediaFiles, Store};
use jiff::tz::TimeZone;

pub use admit::Attachment;
pub use background::VisionModel;
pub use chat_command::ChatCommand;
pub use deliver::Made;
pub use error::TurnError;
pub use models::Models;
pub use phrases::{Language, Phrase};
pub use report::{AttachmentReport, Report, Tokens};
pub use schema::Schema;
pub use turn::{Answer, Listener, Question, Task};

/// Runs turns. It is shared by every channel.
pub struct Engine {
    /// The database.
    pub store: Arc<dyn Store>,
    /// The attachments' originals.
    pub files: Arc<dyn MediaFiles>,
    /// Fits attachments.
    pub media: Media,
    /// Chooses what the model is given of the past. It uses the same database.
    pub memory: Memory,
    /// The operator's instructions to the model.
    pub system_prompt: String,
    /// Decides what today's date is.
    pub timezone: TimeZone,
}
