//! A turn's report.

mod digest;
mod text;
mod trail;
mod turn;

pub(crate) use digest::Digest;
pub use text::describe;
pub(crate) use trail::Trail;
pub(crate) use turn::Recalled;
pub use turn::{AttachmentReport, CutShort, Report, Tokens};
