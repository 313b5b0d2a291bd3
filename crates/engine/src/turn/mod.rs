//! One turn. `run.rs` tells it from top to bottom.

mod attempts;
mod context;
mod continuation;
mod dry_run;
mod history_match;
mod idempotency;
mod lease;
mod long_files;
mod order;
mod recorder;
mod reply;
mod result;
mod run;
mod runner;
mod stateless;

pub(crate) use idempotency::StatelessAnswers;
pub(crate) use order::ArrivalOrder;
pub use result::{GeneratedFile, TurnResult};
pub(crate) use runner::TurnRunner;
