//! What a model accepts and costs.

mod spec;
mod table;
mod types;

pub use spec::ModelSpec;
pub(crate) use spec::ResolvedModel;
pub use table::PRICES_DATE;
pub use types::{Abilities, Modality};
