//! The sound's keys and values, which the decoder reads whole for every token that it writes.
//!
//! Memory bandwidth limits that, so they are kept in two bytes a number, in the order of reading.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::nn::{KeysValues, max_magnitude, rounded, vectorized};

/// Every size of Whisper has heads of this width.
pub(super) const HEAD_WIDTH: usize = 64;

type Row = [i16; HEAD_WIDTH];

pub(super) struct Sound {
    heads: Vec<Head>,
}

struct Head {
    /// Transposed, for each 64 frames.
    keys: Vec<[Row; HEAD_WIDTH]>,
    values: Vec<Row>,
    key_scale: f32,
    value_scale: f32,
}

impl Sound {
    pub(super) fn new(frames: &KeysValues, heads: usize) -> Self {
        let head = |index| {
            let (keys, key_scale) = head_rows(&frames.keys, index, heads);
            let (values, value_scale) = head_rows(&frames.values, index, heads);
            Head {
                keys: keys.chunks(HEAD_WIDTH).map(transposed).collect(),
                values,
                key_scale,
                value_scale,
            }
        };
        Self { heads: (0..heads).into_par_iter().map(head).collect() }
    }

    /// Attention for one token's query.
    pub(super) fn attend(&self, query: &[f32]) -> Vec<f32> {
        let heads = self.heads.par_iter().zip(query.par_chunks(HEAD_WIDTH));
        heads.map(|(head, query)| head.attend(query)).collect::<Vec<_>>().into_flattened()
    }
}

impl Head {
    fn attend(&self, query: &[f32]) -> [f32; HEAD_WIDTH] {
        let scale = self.key_scale / (HEAD_WIDTH as f32).sqrt();
        let scores = self.keys.iter().map(|keys| weighted_sum(query, keys, scale));
        let mut scores = scores.collect::<Vec<_>>().into_flattened();
        scores.truncate(self.values.len());
        Softmax::new_mut(&mut scores).dispatch();
        weighted_sum(&scores, &self.values, self.value_scale)
    }
}

/// One head's columns of every frame, and what a unit stands for.
fn head_rows(frames: &[f32], head: usize, heads: usize) -> (Vec<Row>, f32) {
    let rows = || frames.as_chunks::<HEAD_WIDTH>().0.iter().skip(head).step_by(heads);
    let mut levels = vec![[0; HEAD_WIDTH]; rows().len()];
    let factor = vectorized(
        #[inline(always)]
        || {
            let mut largest = 0.0_f32;
            for row in rows() {
                largest = largest.max(max_magnitude(row));
            }
            let factor = f32::from(i16::MAX) / largest;
            for (levels, row) in levels.iter_mut().zip(rows()) {
                for (level, value) in levels.iter_mut().zip(row) {
                    *level = rounded(value * factor) as i16;
                }
            }
            factor
        },
    );
    (levels, factor.recip())
}

fn transposed(rows: &[Row]) -> [Row; HEAD_WIDTH] {
    let mut columns = [[0; HEAD_WIDTH]; HEAD_WIDTH];
    for (at, row) in rows.iter().enumerate() {
        columns.iter_mut().zip(row).for_each(|(column, level)| column[at] = *level);
    }
    columns
}

fn weighted_sum(weights: &[f32], rows: &[Row], scale: f32) -> [f32; HEAD_WIDTH] {
    vectorized(
        #[inline(always)]
        || {
            let mut sums = [0.0; HEAD_WIDTH];
            for (weight, row) in weights.iter().zip(rows) {
                for (sum, level) in sums.iter_mut().zip(row) {
                    *sum += weight * f32::from(*level);
                }
            }
            sums.map(|sum| sum * scale)
        },
    )
}
