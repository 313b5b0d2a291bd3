//! Products of many rows in whole numbers, with weights of one byte that are laid out once.
//!
//! Each row of the input and of the weights has its own scale, so a text's result does not depend
//! on the others in its batch.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_tensor::Matrix;

use super::Table;
use super::kernels::vectorized;
use super::quantized::{max_magnitude, quantize_rows, rounded};

const INPUT_LEVELS: f32 = 127.0;
/// Inputs are unsigned, and this stands for zero.
const ZERO_POINT: u8 = 128;
const ROWS_PER_TASK: usize = 32;

type Executor = GemmExecutor<u8, i8, i32>;

pub(super) struct Packed {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
}

impl Packed {
    pub(super) fn new(table: &Table) -> Self {
        let executor = Executor::new();
        // Without VNNI, two products are added in 16 bits, which they must not overflow.
        let levels = if executor.may_saturate() { 63.0 } else { 127.0 };
        let (values, scales) = quantize_rows(table, levels);
        let shape = [table.columns, table.rows];
        let transposed = Matrix::from_slice_with_strides(shape, &values, [1, table.columns]);
        let weights = executor.prepack_b(transposed.expect("the shape is the table's"));
        Self { weights, scales }
    }

    pub(super) fn forward(&self, input: &[f32], output: &mut [f32]) {
        let (width, outputs) = (self.weights.rows(), self.scales.len());
        let rows = input.len() / width;
        let mut levels = vec![0; input.len()];
        let tasks = levels.par_chunks_mut(width).zip(input.par_chunks(width));
        let steps: Vec<f32> =
            tasks.with_min_len(ROWS_PER_TASK).map(|(levels, row)| quantize(row, levels)).collect();
        let zero_points = vec![ZERO_POINT; rows];
        let options = GemmOptions {
            a_quant: Some(QuantParams { zero_point: &zero_points }),
            ..GemmOptions::default()
        };
        // The sums take the places of the results that they become.
        let sums: &mut [i32] = bytemuck::cast_slice_mut(output);
        let left = GemmInputA::Unpacked(Matrix::from_data([rows, width], levels.as_slice()));
        Executor::new()
            .gemm(sums, left, GemmInputB::Packed(&self.weights), options)
            .expect("neighbouring layers have matching shapes");
        let tasks = output.par_chunks_mut(outputs).zip(steps).with_min_len(ROWS_PER_TASK);
        tasks.for_each(|(row, step)| {
            vectorized(
                #[inline(always)]
                || {
                    for (slot, scale) in row.iter_mut().zip(&self.scales) {
                        *slot = slot.to_bits().cast_signed() as f32 * (step * scale);
                    }
                },
            );
        });
    }
}

/// Gives what one level stands for.
fn quantize(row: &[f32], levels: &mut [u8]) -> f32 {
    vectorized(
        #[inline(always)]
        || {
            let factor = INPUT_LEVELS / max_magnitude(row);
            for (level, value) in levels.iter_mut().zip(row) {
                *level = (rounded(value * factor) as u8).wrapping_add(ZERO_POINT);
            }
            factor.recip()
        },
    )
}
