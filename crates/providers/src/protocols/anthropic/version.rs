//! The versions of Anthropic's API, one of which every request must name.

pub(super) const HEADER: &str = "anthropic-version";
pub(super) const CURRENT: &str = "2026-10-21";
/// The current version refuses the sampling parameters for every model, and this one takes them.
pub(super) const WITH_SAMPLING: &str = "2023-06-01";
