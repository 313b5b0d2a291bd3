//! Work that no answer waits for: searchable text, summaries, the index and erasure. Whatever is
//! cut short is found again in the database.

mod attachment_text;
mod backlog;
mod erasure;
mod jobs;
mod pending;
mod pruning;
mod queue;
mod schedule;
mod service;
mod summary;

pub use backlog::Pending;
pub(crate) use erasure::ErasureMark;
pub(crate) use jobs::{Job, News};
pub(crate) use queue::JobQueue;
pub use service::Maintenance;
