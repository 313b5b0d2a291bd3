//! Values from documents. [`fill`] finds a schema's values without a model, [`look_up`] does the
//! same for a plain question, and [`verify`] finds a model's values in its sources.
//!
//! Everything here is pure: text in, values and evidence out. This crate is internal: its API
//! changes without notice.

mod document;
mod evidence;
mod field;
mod fill;
mod find;
mod label;
mod question;
mod schema;
mod text;
mod value;
mod verify;

pub use document::Source;
pub use evidence::Evidence;
pub use fill::{Extraction, Missing, fill, listed};
pub use question::{Fact, Lookup, Topic, look_up};
pub use schema::Schema;
pub use value::date_order::Locale;
pub use verify::{Verified, unfounded_figures, verify};
