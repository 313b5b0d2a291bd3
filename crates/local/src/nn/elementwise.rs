//! Operations that apply to each element of a tensor.

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;

pub(crate) fn add(sum: &mut [f32], other: &[f32]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}

pub(crate) fn activate(values: &mut [f32], function: &(impl SimdUnaryOp<f32> + Sync)) {
    values.par_chunks_mut(1 << 15).for_each(|chunk| function.map_mut(chunk));
}
