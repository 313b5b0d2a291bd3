//! The few layers that the embedded transformers are made of.
//!
//! Activations are row-major `f32`, one row a token. Weights stay in their memory-mapped files, so
//! loading costs nothing and the system can reclaim the pages.

mod attention;
mod elementwise;
mod greedy;
mod int8;
mod kernels;
mod linear;
mod mlp;
mod norm;
mod table;
mod weights;

pub(crate) use attention::{Attention, KeysValues};
pub(crate) use elementwise::{activate, add};
pub(crate) use greedy::{argmax, loop_length};
pub(crate) use int8::{max_magnitude, rounded};
pub(crate) use kernels::vectorized;
pub(crate) use linear::Linear;
pub(crate) use mlp::Mlp;
pub(crate) use norm::Norm;
pub(crate) use table::Table;
pub(crate) use weights::{Weights, read_json, read_tokenizer};
