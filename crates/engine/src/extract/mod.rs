//! Ties answers to their sources. The embedded model's values come from the attachments' text, and
//! any other model's are looked for in it.

mod extractor;
mod question;
mod schema_retry;
mod sources;
mod value;

pub(crate) use extractor::Extractor;
pub(crate) use sources::TurnFiles;
