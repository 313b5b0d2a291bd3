//! Work that no answer waits for: searchable text, summaries, the index and erasure. Whatever is
//! cut short is found again in the database.

mod attachment_text;
mod erasure;
mod jobs;
mod queue;
mod schedule;
mod service;
mod summary;

pub(crate) use erasure::ErasureMark;
pub(crate) use jobs::Job;
pub(crate) use queue::JobQueue;
pub use service::Maintenance;
