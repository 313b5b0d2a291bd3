//! The few layers that the embedded transformers are made of.
//!
//! Activations are row-major `f32`, one row a token. Unless they are quantized, weights stay in their
//! memory-mapped file, so loading costs nothing and the system can reclaim the pages.

mod attention;
mod elementwise;
mod greedy;
mod kernels;
mod linear;
mod mlp;
mod norm;
mod packed;
mod quantized;
mod weights;

pub(crate) use attention::{Attention, KeysValues};
pub(crate) use elementwise::{activate, add};
pub(crate) use greedy::{argmax, loop_length};
pub(crate) use linear::Linear;
pub(crate) use mlp::Mlp;
pub(crate) use norm::Norm;
pub(crate) use weights::{Table, Weights, read_json, read_tokenizer};
