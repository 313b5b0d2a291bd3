//! The outcome of reading a long document in steps.

/// Notes on a whole document, and what making them took.
#[derive(Clone, Default)]
pub(crate) struct Digest {
    pub(crate) notes: String,
    pub(crate) calls: u32,
    pub(crate) tokens: u64,
    pub(crate) cost_usd: Option<f64>,
}
