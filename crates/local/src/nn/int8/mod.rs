//! Matrix products with weights and inputs of one byte each.
//!
//! They read a quarter of the memory, and do up to four times as many multiplications in an
//! instruction. The sums are whole numbers, so every processor gives the same ones. Each row has its
//! own scale, so a text's result does not depend on the others in its batch.
//!
//! `rten-gemm` is not used here, because its layout cannot be mapped from a file, and its cost for
//! each call is most of the time of a short query.

#[cfg(target_arch = "aarch64")]
mod arm;
mod converted;
mod dispatch;
mod kernel;
mod matrix;
mod rounding;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(super) use converted::convert;
pub(super) use matrix::{Matrix, ROWS_PER_TASK};
pub(crate) use rounding::{max_magnitude, rounded};
