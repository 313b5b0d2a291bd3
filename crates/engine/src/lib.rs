//! Turns, conversations and all that keeps them. Read `turn/run.rs` first.
//!
//! Imports run one way: `engine` uses `turn` and `conversations`, which use `extract`, `call`,
//! `maintenance`, `pages` and `prompt`, which use `attachments` and `usage`.
//!
//! This crate is internal: its API changes without notice.

mod attachments;
mod call;
mod causes;
mod chat_command;
mod conversations;
mod dollars;
pub mod emphasis;
mod engine;
mod error;
mod extract;
mod keys;
mod listener;
mod maintenance;
mod models;
mod owners;
mod pages;
mod people;
mod phrases;
mod polling;
mod prompt;
mod report;
mod request;
mod storage_limits;
mod target;
mod turn;
mod usage;

pub use attachments::{Attachments, VisionModel};
pub use chat_command::ChatCommand;
pub use conversations::{
    Asker, Conversations, Excerpt, ExportLine, ExportedFile, FACTS_CONVERSATION, ImportFile,
    Inspection, MissingFile, Shortfall, TurnState, TurnSummary,
};
pub use damda_extract::{Evidence, Extraction, Missing, Schema};
pub use dollars::dollars;
pub use engine::{Engine, EngineParts};
pub use error::{Exceeded, Incomplete, TurnError};
pub use keys::Keys;
pub use listener::Listener;
pub use maintenance::{Maintenance, Pending};
pub use models::{Catalog, Models};
pub use people::People;
pub use phrases::{Language, Phrase};
pub use report::{AttachmentReport, CutShort, Report, Tokens, describe};
pub use request::{Attachment, Continuation, InputItem, InputMessage, Task, TurnRequest};
pub use storage_limits::StorageLimits;
pub use turn::{GeneratedFile, TurnResult};
pub use usage::{
    Charge, DAYS_IN_A_CHAT, DailyLimit, Metered, Payer, Quotas, Spent, cost, describe_spending,
    spending, tokens_of_speech,
};
