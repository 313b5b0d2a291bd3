//! Multi-head attention, with grouped keys and values.

use rayon::prelude::*;
use rten_gemm::GemmOptions;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::kernels::{dot, vectorized};
use super::linear::{multiply, view};
use super::{Linear, Weights};
use crate::error::Result;

/// How many queries are scored at once. They are few enough that the scores stay in the CPU's
/// cache.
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

    pub(crate) fn keys_values(&self, input: &[f32]) -> KeysValues {
        KeysValues { keys: self.key.forward(input), values: self.value.forward(input) }
    }

    /// With `causal`, the input's rows are the last rows of `cache`, and none attends to a later
    /// one.
    pub(crate) fn forward(&self, input: &[f32], cache: &KeysValues, causal: bool) -> Vec<f32> {
        let queries = self.query.forward(input);
        self.output.forward(&self.heads.attend(&queries, &cache.keys, &cache.values, causal))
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
        let key_stride = self.key_value * self.width;
        let count = queries.len() / stride;
        let key_count = keys.len() / key_stride;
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
                    key_stride,
                };
                if count == 1 {
                    vectorized(
                        #[inline(always)]
                        || head.attend_one(key_count),
                    )
                } else {
                    head.attend_many(count, key_count, causal)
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
    key_stride: usize,
}

impl Head<'_> {
    fn scale(&self) -> f32 {
        (self.width as f32).sqrt().recip()
    }

    #[inline(always)]
    fn attend_one(&self, key_count: usize) -> Vec<f32> {
        let query = &self.queries[..self.width];
        let scale = self.scale();
        let mut scores = vec![0.0; key_count];
        for (score, key) in scores.iter_mut().zip(self.keys.chunks(self.key_stride)) {
            *score = dot(query, &key[..self.width]) * scale;
        }
        Softmax::new_mut(&mut scores).dispatch();
        let mut output = vec![0.0; self.width];
        for (score, value) in scores.iter().zip(self.values.chunks(self.key_stride)) {
            output.iter_mut().zip(value).for_each(|(sum, value)| *sum += score * value);
        }
        output
    }

    fn attend_many(&self, count: usize, key_count: usize, causal: bool) -> Vec<f32> {
        let mut output = vec![0.0; count * self.width];
        let mut buffer = vec![0.0; QUERY_BLOCK.min(count) * key_count];
        for (block, output) in output.chunks_mut(QUERY_BLOCK * self.width).enumerate() {
            let first = block * QUERY_BLOCK;
            let rows = output.len() / self.width;
            let visible_to =
                |row: usize| if causal { key_count - count + first + row + 1 } else { key_count };
            let columns = visible_to(rows - 1);
            let scores = &mut buffer[..rows * columns];
            multiply(
                scores,
                view(&self.queries[first * self.stride..], [rows, self.width], [self.stride, 1]),
                view(self.keys, [self.width, columns], [1, self.key_stride]),
                GemmOptions { alpha: self.scale(), ..Default::default() },
            );
            for (row, scores) in scores.chunks_mut(columns).enumerate() {
                let (visible, hidden) = scores.split_at_mut(visible_to(row));
                Softmax::new_mut(visible).dispatch();
                hidden.fill(0.0);
            }
            let values = view(self.values, [columns, self.width], [self.key_stride, 1]);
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
