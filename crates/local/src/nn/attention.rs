//! Multi-head attention, with grouped keys and values.

use rayon::prelude::*;
use rten_gemm::GemmOptions;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::kernels::{dot, vectorized};
use super::linear::{multiply, view};
use super::{Linear, Weights};
use crate::error::Result;

/// Queries scored at once: few enough that the scores stay in the CPU's cache.
const QUERY_BLOCK: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Heads {
    pub(crate) query: usize,
    pub(crate) key_value: usize,
    pub(crate) width: usize,
}

/// The keys and values of the tokens seen so far, one row a token.
#[derive(Default)]
pub(crate) struct KeysValues {
    pub(crate) keys: Vec<f32>,
    pub(crate) values: Vec<f32>,
}

impl KeysValues {
    pub(crate) fn extend(&mut self, more: Self) {
        self.keys.extend(more.keys);
        self.values.extend(more.values);
    }
}

pub(crate) struct Attention {
    pub(crate) query: Linear,
    pub(crate) output: Linear,
    pub(crate) heads: Heads,
    key: Linear,
    value: Linear,
}

impl Attention {
    /// `names` are those of the query, key, value and output layers under `prefix`.
    pub(crate) fn load(
        weights: &Weights,
        prefix: &str,
        names: [&str; 4],
        query_heads: usize,
    ) -> Result<Self> {
        let [query, key, value, output] =
            names.map(|name| Linear::load(weights, &format!("{prefix}.{name}")));
        let query = query?;
        let key = key?;
        let width = query.outputs() / query_heads;
        let heads = Heads { query: query_heads, key_value: key.outputs() / width, width };
        Ok(Self { query, key, value: value?, output: output?, heads })
    }

    pub(crate) fn quantize_queries(&mut self) {
        self.query.quantize();
        self.output.quantize();
    }

    pub(crate) fn quantize_keys_values(&mut self) {
        self.key.quantize();
        self.value.quantize();
    }

    pub(crate) fn keys_values(&self, input: &[f32]) -> KeysValues {
        KeysValues { keys: self.key.forward(input), values: self.value.forward(input) }
    }

    /// With `causal`, the input's rows are the last of `seen`, and none looks ahead.
    pub(crate) fn forward(&self, input: &[f32], seen: &KeysValues, causal: bool) -> Vec<f32> {
        let queries = self.query.forward(input);
        self.output.forward(&self.heads.attend(&queries, &seen.keys, &seen.values, causal))
    }
}

impl Heads {
    pub(crate) fn attend(
        self,
        queries: &[f32],
        keys: &[f32],
        values: &[f32],
        causal: bool,
    ) -> Vec<f32> {
        let stride = self.query * self.width;
        let seen_stride = self.key_value * self.width;
        let count = queries.len() / stride;
        let seen = keys.len() / seen_stride;
        let by_head: Vec<Vec<f32>> = (0..self.query)
            .into_par_iter()
            .map(|head| {
                let shared = head / (self.query / self.key_value) * self.width;
                let head = Head {
                    queries: &queries[head * self.width..],
                    keys: &keys[shared..],
                    values: &values[shared..],
                    width: self.width,
                    stride,
                    seen_stride,
                };
                if count == 1 {
                    vectorized(
                        #[inline(always)]
                        || head.attend_one(seen),
                    )
                } else {
                    head.attend_many(count, seen, causal)
                }
            })
            .collect();
        let mut output = Vec::with_capacity(queries.len());
        for row in 0..count {
            for head in &by_head {
                output.extend_from_slice(&head[row * self.width..][..self.width]);
            }
        }
        output
    }
}

/// One head's columns, read in place.
struct Head<'a> {
    queries: &'a [f32],
    keys: &'a [f32],
    values: &'a [f32],
    width: usize,
    stride: usize,
    seen_stride: usize,
}

impl Head<'_> {
    fn scale(&self) -> f32 {
        (self.width as f32).sqrt().recip()
    }

    #[inline(always)]
    fn attend_one(&self, seen: usize) -> Vec<f32> {
        let query = &self.queries[..self.width];
        let scale = self.scale();
        let mut scores = vec![0.0; seen];
        for (score, key) in scores.iter_mut().zip(self.keys.chunks(self.seen_stride)) {
            *score = dot(query, &key[..self.width]) * scale;
        }
        Softmax::new_mut(&mut scores).dispatch();
        let mut output = vec![0.0; self.width];
        for (score, value) in scores.iter().zip(self.values.chunks(self.seen_stride)) {
            output.iter_mut().zip(value).for_each(|(sum, value)| *sum += score * value);
        }
        output
    }

    fn attend_many(&self, count: usize, seen: usize, causal: bool) -> Vec<f32> {
        let mut output = vec![0.0; count * self.width];
        let mut buffer = vec![0.0; QUERY_BLOCK.min(count) * seen];
        for (block, output) in output.chunks_mut(QUERY_BLOCK * self.width).enumerate() {
            let first = block * QUERY_BLOCK;
            let rows = output.len() / self.width;
            let visible_to =
                |row: usize| if causal { seen - count + first + row + 1 } else { seen };
            let columns = visible_to(rows - 1);
            let scores = &mut buffer[..rows * columns];
            multiply(
                scores,
                view(&self.queries[first * self.stride..], [rows, self.width], [self.stride, 1]),
                view(self.keys, [self.width, columns], [1, self.seen_stride]),
                GemmOptions { alpha: self.scale(), ..Default::default() },
            );
            for (row, scores) in scores.chunks_mut(columns).enumerate() {
                let (visible, hidden) = scores.split_at_mut(visible_to(row));
                Softmax::new_mut(visible).dispatch();
                hidden.fill(0.0);
            }
            let values = view(self.values, [columns, self.width], [self.seen_stride, 1]);
            multiply(
                output,
                view(scores, [rows, columns], [columns, 1]),
                values,
                GemmOptions::default(),
            );
        }
        output
    }
}
