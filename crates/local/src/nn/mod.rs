//! The few layers that the embedded transformers are made of.
//!
//! Activations are row-major `f32`, one row a token. Unless they are quantized, weights stay in their
//! memory-mapped file, so loading costs nothing and the system can reclaim the pages.

mod attention;
mod kernels;
mod linear;
mod norm;
mod quantized;
mod weights;

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;

pub(crate) use attention::{Attention, KeysValues};
pub(crate) use linear::Linear;
pub(crate) use norm::Norm;
pub(crate) use weights::{Table, Weights, read_json, read_tokenizer};

pub(crate) fn add(sum: &mut [f32], other: &[f32]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}

pub(crate) fn activate(values: &mut [f32], function: impl SimdUnaryOp<f32> + Sync) {
    values.par_chunks_mut(1 << 15).for_each(|chunk| function.map_mut(chunk));
}

/// The index of the greatest value; the first, if several are equal.
pub(crate) fn argmax(values: &[f32]) -> u32 {
    let best = values.iter().enumerate().fold((0, f32::NEG_INFINITY), |best, (index, &value)| {
        if value > best.1 { (index, value) } else { best }
    });
    best.0 as u32
}

/// Whether greedy decoding has fallen into a loop; gives the length of one round.
pub(crate) fn loop_length(tokens: &[u32]) -> Option<usize> {
    (1..=64).find(|&period| {
        let span = (4 * period).max(48);
        tokens.len() >= span && {
            let tail = &tokens[tokens.len() - span..];
            tail[period..] == tail[..span - period]
        }
    })
}

/// Two linear layers with an activation between them.
pub(crate) struct Mlp {
    pub(crate) up: Linear,
    pub(crate) down: Linear,
}

impl Mlp {
    pub(crate) fn quantize(&mut self) {
        self.up.quantize();
        self.down.quantize();
    }

    pub(crate) fn forward(
        &self,
        input: &[f32],
        function: impl SimdUnaryOp<f32> + Sync,
    ) -> Vec<f32> {
        let mut hidden = self.up.forward(input);
        activate(&mut hidden, function);
        self.down.forward(&hidden)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_told_from_ordinary_repetition() {
        let looping: Vec<u32> = (100..120).chain([1, 2, 3].repeat(16)).collect();
        assert_eq!(loop_length(&looping), Some(3));
        let emphatic: Vec<u32> = (100..160).chain([1, 2, 3].repeat(4)).collect();
        assert_eq!(loop_length(&emphatic), None);
    }
}
