//! Matrix products.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;

use super::kernels::{Dots, LANES, WEIGHT_ROWS, dot, dot_bf16, vectorized};
use super::table::Stored;
use super::{Table, Weights, int8};
use crate::error::Result;

const FEW_ROWS: usize = 96;
const ROWS_PER_TASK: usize = 96;

/// `input × weightᵀ + bias`.
pub(crate) struct Linear {
    weight: Table,
    /// If this is set, it is used instead of `weight`.
    quantized: Option<int8::Matrix>,
    bias: Option<Vec<f32>>,
}

impl Linear {
    pub(crate) fn load(weights: &Weights, name: &str) -> Result<Self> {
        let weight = format!("{name}.weight");
        Ok(Self {
            weight: weights.table(&weight)?,
            quantized: weights.quantized(&weight),
            bias: weights.optional_vector(&format!("{name}.bias"))?,
        })
    }

    pub(super) fn is_quantized(&self) -> bool {
        self.quantized.is_some()
    }

    pub(crate) fn inputs(&self) -> usize {
        self.weight.columns
    }

    pub(crate) fn outputs(&self) -> usize {
        self.weight.rows
    }

    pub(crate) fn forward(&self, input: &[f32]) -> Vec<f32> {
        let rows = input.len() / self.inputs();
        let width = self.inputs();
        let mut output = vec![0.0; rows * self.outputs()];
        if let Some(quantized) = &self.quantized {
            quantized.multiply(input, self.bias.as_deref(), &mut output);
            return output;
        }
        let is_even = width.is_multiple_of(2 * LANES);
        match rows {
            1 if is_even && self.weight.is_aligned() => self.forward_one(input, &mut output),
            1..=FEW_ROWS if is_even => self.forward_few(input, &mut output),
            _ => multiply(
                &mut output,
                view(input, [rows, width], [width, 1]),
                view(
                    &self.weight.rows_from(0, self.outputs()),
                    [width, self.outputs()],
                    [1, width],
                ),
                GemmOptions::default(),
            ),
        }
        if let Some(bias) = &self.bias {
            output
                .par_chunks_mut(bias.len())
                .with_min_len(64)
                .for_each(|row| super::add(row, bias));
        }
        output
    }

    /// Generating a token is limited by memory bandwidth, so the weights are read as they are
    /// stored.
    fn forward_one(&self, input: &[f32], output: &mut [f32]) {
        let width = input.len();
        let tasks = output.par_chunks_mut(ROWS_PER_TASK);
        match self.weight.stored() {
            Stored::F32(weight) => {
                tasks.zip(weight.par_chunks(ROWS_PER_TASK * width)).for_each(|(sums, rows)| {
                    vectorized(
                        #[inline(always)]
                        || {
                            for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(width)) {
                                *sum = dot(row, input);
                            }
                        },
                    );
                })
            }
            Stored::Bf16(weight) => {
                let (even, odd): (Vec<f32>, Vec<f32>) =
                    input.chunks_exact(2).map(|pair| (pair[0], pair[1])).unzip();
                let pairs = bytemuck::cast_slice::<u16, u32>(weight);
                tasks.zip(pairs.par_chunks(ROWS_PER_TASK * width / 2)).for_each(|(sums, rows)| {
                    vectorized(
                        #[inline(always)]
                        || {
                            for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(width / 2)) {
                                *sum = dot_bf16(row, &even, &odd);
                            }
                        },
                    );
                });
            }
        }
    }

    fn forward_few(&self, input: &[f32], output: &mut [f32]) {
        let width = self.inputs();
        let rows = input.len() / self.inputs();
        let mut transposed = vec![0.0; output.len()];
        transposed.par_chunks_mut(WEIGHT_ROWS * rows).enumerate().with_min_len(16).for_each(
            |(tile, output)| {
                let weights = &self.weight.rows_from(tile * WEIGHT_ROWS, output.len() / rows);
                Dots { weights, input, width, output }.dispatch();
            },
        );
        for (at, row) in output.chunks_mut(self.outputs()).enumerate() {
            row.iter_mut()
                .zip(transposed.chunks(rows))
                .for_each(|(slot, column)| *slot = column[at]);
        }
    }
}

pub(super) fn view(data: &[f32], shape: [usize; 2], strides: [usize; 2]) -> Matrix<'_> {
    Matrix::from_slice_with_strides(shape, data, strides)
        .expect("a layer's input has the layer's width")
}

pub(super) fn multiply(
    output: &mut [f32],
    left: Matrix<'_>,
    right: Matrix<'_>,
    options: GemmOptions<'_, f32, f32, f32>,
) {
    // Making one asks the processor what it has, which takes longer than a small product.
    thread_local!(static EXECUTOR: GemmExecutor<f32> = GemmExecutor::new());
    let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
    EXECUTOR
        .with(|executor| executor.gemm(output, left, right, options))
        .expect("neighbouring layers have matching shapes");
}
