//! A layer's weights in one byte each, laid out in panels for the kernels.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::Mmap;
use rayon::prelude::*;

use super::dispatch::fastest_kernel;
use super::kernel::{COLUMNS, Kernel, Quad, Step};
use super::rounding::{BLOCK, Rounder};
use crate::nn::kernels::vectorized;

/// So many rows of input stay in a core's cache while every panel passes over them.
pub(crate) const ROWS_PER_TASK: usize = 48;
/// Fewer weights than this are multiplied sooner than another thread can join in.
const MIN_BYTES_PER_TASK: usize = 128 << 10;

/// A panel's steps are followed by each column's scale, and then by what unsigned inputs add to
/// its sum.
pub(super) fn panel_bytes(inputs: usize) -> usize {
    (inputs.next_multiple_of(BLOCK) + size_of::<f32>() + size_of::<i32>()) * COLUMNS
}

/// Lays out up to [`COLUMNS`] rows of weights in a zeroed panel.
pub(super) fn write_panel(weights: &[f32], inputs: usize, panel: &mut [u8]) {
    let mut levels = vec![0; inputs.next_multiple_of(BLOCK)];
    let (steps, rest) = panel.split_at_mut(levels.len() * COLUMNS);
    let (scales, offsets) = rest.split_at_mut(rest.len() / 2);
    let mut rounder = Rounder::new(inputs, false);
    for (column, row) in weights.chunks(inputs).enumerate() {
        cast_slice_mut::<_, f32>(scales)[column] = rounder.round(row, &mut levels);
        cast_slice_mut::<_, i32>(offsets)[column] =
            levels.iter().map(|&level| 128 * i32::from(level)).sum();
        for (step, quad) in cast_slice_mut::<_, Step>(steps).iter_mut().zip(levels.as_chunks().0) {
            step[column] = *quad;
        }
    }
}

#[derive(Clone)]
pub(crate) struct Matrix {
    pub(super) memory: Arc<Mmap>,
    pub(super) panels: Range<usize>,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
}

/// Up to [`ROWS_PER_TASK`] rows of input, rounded for a kernel.
struct Rounded {
    kernel: Kernel,
    levels: Vec<i8>,
    scales: Vec<f32>,
}

impl Matrix {
    /// Writes `input × selfᵀ + bias`.
    pub(crate) fn multiply(&self, input: &[f32], bias: Option<&[f32]>, output: &mut [f32]) {
        self.multiply_with(fastest_kernel(), input, bias, output);
    }

    fn multiply_with(
        &self,
        kernel: Kernel,
        input: &[f32],
        bias: Option<&[f32]>,
        output: &mut [f32],
    ) {
        // With few rows, the threads share the columns instead.
        let has_few_rows = input.len() < ROWS_PER_TASK * self.inputs;
        let threads = if has_few_rows { rayon::current_num_threads() } else { 1 };
        let tasks = (self.panels.len() / MIN_BYTES_PER_TASK).clamp(1, threads);
        let task_columns = self.outputs.div_ceil(tasks).next_multiple_of(COLUMNS);
        let outputs = output.par_chunks_mut(ROWS_PER_TASK * self.outputs);
        input.par_chunks(ROWS_PER_TASK * self.inputs).zip(outputs).for_each(|(input, output)| {
            let rounded = self.round(kernel, input);
            let parts = split_columns(output, self.outputs, task_columns);
            parts.into_par_iter().enumerate().for_each(|(at, mut rows)| {
                self.multiply_columns(&rounded, at * task_columns, bias, &mut rows);
            });
        });
    }

    fn round(&self, kernel: Kernel, input: &[f32]) -> Rounded {
        let padded = self.inputs.next_multiple_of(BLOCK);
        let mut levels = vec![0; input.len() / self.inputs * padded];
        let mut rounder = Rounder::new(self.inputs, kernel.has_unsigned_inputs);
        let rows = input.chunks(self.inputs).zip(levels.chunks_mut(padded));
        let scales = rows.map(|(row, levels)| rounder.round(row, levels)).collect();
        Rounded { kernel, levels, scales }
    }

    /// Fills `rows`, which are parts of the output's rows that begin at the column `first`.
    fn multiply_columns(
        &self,
        input: &Rounded,
        first: usize,
        bias: Option<&[f32]>,
        rows: &mut [&mut [f32]],
    ) {
        let panels = self.memory[self.panels.clone()].chunks(panel_bytes(self.inputs));
        let mut sums = vec![[0; COLUMNS]; rows.len()];
        let starts = (0..rows[0].len()).step_by(COLUMNS);
        for (start, panel) in starts.zip(panels.skip(first / COLUMNS)) {
            let (steps, rest) = panel.split_at(self.inputs.next_multiple_of(BLOCK) * COLUMNS);
            let (scales, offsets) = rest.split_at(rest.len() / 2);
            let scales: &[f32] = cast_slice(scales);
            let offsets: &[i32] =
                if input.kernel.has_unsigned_inputs { cast_slice(offsets) } else { &[0; COLUMNS] };
            let bias = bias.map_or(&[0.0; COLUMNS][..], |bias| &bias[first + start..]);
            input.kernel.multiply(
                cast_slice(steps),
                cast_slice::<_, Quad>(&input.levels),
                &mut sums,
            );
            vectorized(
                #[inline(always)]
                || {
                    for ((row, sums), row_scale) in rows.iter_mut().zip(&sums).zip(&input.scales) {
                        let columns = sums.iter().zip(offsets).zip(scales).zip(bias);
                        for (slot, (((sum, offset), scale), bias)) in
                            row[start..].iter_mut().zip(columns)
                        {
                            *slot = (sum - offset) as f32 * (scale * row_scale) + bias;
                        }
                    }
                },
            );
        }
    }
}

/// Cuts rows of `width` into parts of `columns`, and gives each part's rows.
fn split_columns(rows: &mut [f32], width: usize, columns: usize) -> Vec<Vec<&mut [f32]>> {
    let mut parts = Vec::new();
    parts.resize_with(width.div_ceil(columns), Vec::new);
    for row in rows.chunks_mut(width) {
        for (part, piece) in parts.iter_mut().zip(row.chunks_mut(columns)) {
            part.push(piece);
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use memmap2::MmapMut;

    use super::super::dispatch::supported_kernels;
    use super::*;

    fn numbers(count: usize, seed: u64) -> Vec<f32> {
        let mut chance = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| chance.f32() * 2.0 - 1.0).collect()
    }

    fn matrix(weights: &[f32], inputs: usize) -> Matrix {
        let outputs = weights.len() / inputs;
        let length = outputs.div_ceil(COLUMNS) * panel_bytes(inputs);
        let mut memory = MmapMut::map_anon(length).unwrap();
        for (rows, panel) in
            weights.chunks(COLUMNS * inputs).zip(memory.chunks_mut(panel_bytes(inputs)))
        {
            write_panel(rows, inputs, panel);
        }
        Matrix {
            memory: memory.make_read_only().unwrap().into(),
            panels: 0..length,
            inputs,
            outputs,
        }
    }

    #[test]
    fn every_kernel_gives_the_same_product_and_it_is_near_the_exact_one() {
        for (rows, inputs, outputs) in [(1, 128, 64), (11, 240, 70), (3, 384, 801), (55, 100, 5)] {
            let (weights, bias) = (numbers(outputs * inputs, 1), numbers(outputs, 2));
            let input = numbers(rows * inputs, 3);
            let matrix = matrix(&weights, inputs);
            let product = |kernel| {
                let mut output = vec![0.0; rows * outputs];
                matrix.multiply_with(kernel, &input, Some(&bias), &mut output);
                output
            };
            let products: Vec<_> = supported_kernels().into_iter().map(product).collect();
            assert!(products.iter().all(|other| *other == products[0]));
            for (at, found) in products[0].iter().enumerate() {
                let pairs =
                    input[at / outputs * inputs..].iter().zip(&weights[at % outputs * inputs..]);
                let exact: f32 = pairs.take(inputs).map(|(left, right)| left * right).sum();
                assert!((exact + bias[at % outputs] - found).abs() < 0.3, "{exact} {found}");
            }
        }
    }

    #[test]
    fn one_huge_input_does_not_round_the_others_away() {
        let mut input = vec![1.0; 128];
        input[0] = 300.0;
        let mut weights = vec![1.0; 128];
        weights[0] = 0.0;
        let mut output = [0.0];
        matrix(&weights, 128).multiply(&input, None, &mut output);
        assert!((output[0] - 127.0).abs() < 6.0, "{output:?}");
    }
}
