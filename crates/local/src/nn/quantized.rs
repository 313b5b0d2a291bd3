//! Weights of one byte each: a quarter of the memory to read, and whole-number products.
//!
//! They speed up generating one token at a time, which memory bandwidth limits. Whisper's encoder is
//! not quantized: with one-byte weights and inputs, its word error rate rose by over a point.

use rayon::prelude::*;

use super::Table;
use super::kernels::{LANES, dot_i8, vectorized};

/// Inputs are quantized to this many levels, at which the widest layer's sum still fits an `i32`.
const INPUT_LEVELS: f32 = 2047.0;
const WEIGHT_LEVELS: f32 = 127.0;
const ROWS_PER_TASK: usize = 256;
/// Adding this to a float leaves the nearest integer in its low bits, without a call to `round`.
const ROUNDER: f32 = 12_582_912.0;

pub(super) struct Quantized {
    values: Vec<i8>,
    /// The scale of each row, which turns its integers back into weights.
    scales: Vec<f32>,
    width: usize,
}

#[inline(always)]
pub(super) fn rounded(value: f32) -> u32 {
    (value + ROUNDER).to_bits()
}

#[inline(always)]
pub(super) fn max_magnitude(values: &[f32]) -> f32 {
    let mut sizes = [0.0_f32; LANES];
    let (chunks, rest) = values.as_chunks::<LANES>();
    for chunk in chunks {
        for (size, value) in sizes.iter_mut().zip(chunk) {
            *size = if value.abs() > *size { value.abs() } else { *size };
        }
    }
    sizes.iter().chain(rest).fold(1e-20, |size, value| value.abs().max(size))
}

/// The table in whole numbers of up to `levels`, and each row's scale.
pub(super) fn quantize_rows(table: &Table, levels: f32) -> (Vec<i8>, Vec<f32>) {
    let width = table.columns;
    let mut values = vec![0; table.rows * width];
    let scales = values.par_chunks_mut(width).enumerate().map(|(at, out)| {
        let row = table.row(at);
        vectorized(
            #[inline(always)]
            || {
                let factor = levels / max_magnitude(&row);
                out.iter_mut()
                    .zip(&row)
                    .for_each(|(slot, value)| *slot = rounded(value * factor) as i8);
                factor.recip()
            },
        )
    });
    let scales = scales.collect();
    table.release();
    (values, scales)
}

impl Quantized {
    pub(super) fn new(table: &Table) -> Self {
        let (values, scales) = quantize_rows(table, WEIGHT_LEVELS);
        Self { values, scales, width: table.columns }
    }

    pub(super) fn forward_one(&self, input: &[f32], output: &mut [f32]) {
        let factor = INPUT_LEVELS / max_magnitude(input);
        let input: Vec<i16> = input.iter().map(|value| rounded(value * factor) as i16).collect();
        let weights = self
            .values
            .par_chunks(ROWS_PER_TASK * self.width)
            .zip(self.scales.par_chunks(ROWS_PER_TASK));
        output.par_chunks_mut(ROWS_PER_TASK).zip(weights).for_each(
            |(output, (weights, scales))| {
                vectorized(
                    #[inline(always)]
                    || {
                        for ((sum, row), scale) in
                            output.iter_mut().zip(weights.chunks_exact(self.width)).zip(scales)
                        {
                            *sum = dot_i8(row, &input) as f32 * scale / factor;
                        }
                    },
                );
            },
        );
    }
}
