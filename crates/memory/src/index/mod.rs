//! The in-memory index of one owner's messages. It does no I/O, and calls no model.

mod changes;
pub(crate) mod entry;
mod evidence;
pub(crate) mod meaning;
pub(crate) mod messages;
pub(crate) mod passages;
pub(crate) mod rank;
pub(crate) mod select;
mod shortlist;
pub(crate) mod terms;
