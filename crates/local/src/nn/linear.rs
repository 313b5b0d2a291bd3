//! Matrix products.

use std::borrow::Cow;

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::Matrix;

use super::weights::Stored;
use super::{Table, Weights};
use crate::error::Result;

/// Independent sums in a dot product, which lets the compiler use vector instructions.
const LANES: usize = 16;

/// `input × weightᵀ + bias`.
pub(crate) struct Linear {
    weight: Table,
    bias: Option<Vec<f32>>,
}

impl Linear {
    pub(crate) fn load(weights: &Weights, name: &str) -> Result<Self> {
        Ok(Self {
            weight: weights.table(&format!("{name}.weight"))?,
            bias: weights.optional_vector(&format!("{name}.bias"))?,
        })
    }

    pub(crate) fn inputs(&self) -> usize {
        self.weight.columns
    }

    pub(crate) fn outputs(&self) -> usize {
        self.weight.rows
    }

    pub(crate) fn forward(&self, input: &[f32]) -> Vec<f32> {
        let (rows, width) = (input.len() / self.inputs(), self.inputs());
        let mut output = vec![0.0; rows * self.outputs()];
        if rows == 1 && width.is_multiple_of(2 * LANES) {
            self.forward_one(input, &mut output);
            return output;
        }
        let weight = match self.weight.stored() {
            Stored::F32(values) => Cow::Borrowed(values),
            Stored::Bf16(_) => Cow::Owned(self.weight.to_vec()),
        };
        let options =
            GemmOptions { bias: self.bias.as_deref().map(BiasVector::Row), ..Default::default() };
        multiply(
            &mut output,
            view(input, [rows, width], [width, 1]),
            view(&weight, [width, self.outputs()], [1, width]),
            options,
        );
        output
    }

    /// Writing a token is limited by memory bandwidth, so the weights are read as they are stored.
    fn forward_one(&self, input: &[f32], output: &mut [f32]) {
        let width = input.len();
        let sums = output.par_iter_mut().with_min_len(64);
        match self.weight.stored() {
            Stored::F32(weight) => sums
                .zip(weight.par_chunks_exact(width))
                .for_each(|(sum, row)| *sum = dot(row, input)),
            Stored::Bf16(weight) => {
                let (even, odd): (Vec<f32>, Vec<f32>) =
                    input.chunks_exact(2).map(|pair| (pair[0], pair[1])).unzip();
                let rows = bytemuck::cast_slice::<u16, u32>(weight).par_chunks_exact(width / 2);
                sums.zip(rows).for_each(|(sum, row)| *sum = dot_bf16(row, &even, &odd));
            }
        }
        if let Some(bias) = &self.bias {
            super::add(output, bias);
        }
    }
}

pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f32>()
        + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}

/// Each `u32` holds two weights, which a shift and a mask turn into `f32`s.
fn dot_bf16(pairs: &[u32], even: &[f32], odd: &[f32]) -> f32 {
    let inputs = even.as_chunks::<LANES>().0.iter().zip(odd.as_chunks::<LANES>().0);
    let mut sums = [0.0; LANES];
    for (pairs, (even, odd)) in pairs.as_chunks::<LANES>().0.iter().zip(inputs) {
        for lane in 0..LANES {
            sums[lane] += f32::from_bits(pairs[lane] << 16) * even[lane]
                + f32::from_bits(pairs[lane] & 0xffff_0000) * odd[lane];
        }
    }
    sums.iter().sum()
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
    GemmExecutor::<f32>::new()
        .gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
        .expect("neighbouring layers have matching shapes");
}
