//! Takes files in, fits them to a model, and keeps their originals.

mod admit;
mod derived_text;
mod describer;
mod fitter;
mod history;
mod holds;
mod limits;
mod originals;

pub(crate) use admit::{Admitted, AdmittedFile};
pub use describer::VisionModel;
pub(crate) use fitter::{FileSource, Fitter};
pub(crate) use holds::FileHolds;
pub(crate) use limits::{Allowance, limits_for_each};
pub use originals::Attachments;
