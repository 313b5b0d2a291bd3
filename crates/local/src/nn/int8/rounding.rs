//! Rounds a row of inputs or weights to one byte a number.
//!
//! A few of a transformer's activations are a hundred times the rest, which would all round to
//! nothing beside them. So each row is first rotated by a Hadamard transform, which spreads every
//! number over 128 places. Rotating weights and inputs alike leaves their dot products unchanged.

use crate::nn::kernels::vectorized;

/// Rows are padded with zeros to a multiple of this.
pub(super) const BLOCK: usize = 32;
/// Each doubles the places that a number is spread over, and the square of the row's length.
const STAGES: i32 = 7;
const LEVELS: f32 = 127.0;
/// Adding this to a float leaves the nearest integer in its low bits, without a call to `round`.
const ROUNDER: f32 = 12_582_912.0;

/// The nearest integer is in the low bits of the result.
#[inline(always)]
pub(crate) fn rounded(value: f32) -> u32 {
    (value + ROUNDER).to_bits()
}

/// It is never zero, so that one can divide by it.
#[inline(always)]
pub(crate) fn max_magnitude(values: &[f32]) -> f32 {
    // Positive floats are in the order of their bits, and whole numbers compare in any order.
    let sizes = values.iter().map(|value| value.abs().to_bits());
    f32::from_bits(sizes.fold(0, u32::max)).max(1e-20)
}

/// Rounds rows of one width.
pub(super) struct Rounder {
    /// Each stage reads one, and writes the other.
    buffers: [Vec<f32>; 2],
    offset: i8,
}

impl Rounder {
    /// With `is_unsigned`, 128 is added to each level.
    pub(super) fn new(width: usize, is_unsigned: bool) -> Self {
        let buffers = [(); 2].map(|()| vec![0.0; width.next_multiple_of(BLOCK)]);
        Self { buffers, offset: if is_unsigned { i8::MIN } else { 0 } }
    }

    /// Fills `levels`, which has the padded width, and gives what one level stands for.
    pub(super) fn round(&mut self, row: &[f32], levels: &mut [i8]) -> f32 {
        let [mut current, mut next] = self.buffers.each_mut().map(Vec::as_mut_slice);
        let offset = self.offset;
        vectorized(
            #[inline(always)]
            move || {
                current[row.len()..].fill(0.0);
                flip_signs(row, current);
                for _ in 0..STAGES {
                    add_and_subtract_halves(current, next);
                    std::mem::swap(&mut current, &mut next);
                }
                let factor = LEVELS / max_magnitude(current);
                for (level, value) in levels.iter_mut().zip(&*current) {
                    *level = rounded(value * factor) as i8 ^ offset;
                }
                (factor * std::f32::consts::SQRT_2.powi(STAGES)).recip()
            },
        )
    }
}

/// Without signs that look random, the transform would gather a row's mean in one place.
#[inline(always)]
fn flip_signs(row: &[f32], flipped: &mut [f32]) {
    for (at, (slot, value)) in flipped.iter_mut().zip(row).enumerate() {
        let hash = (at as u32).wrapping_mul(0x9e37_79b1);
        let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85eb_ca6b);
        *slot = f32::from_bits(value.to_bits() ^ (hash & (1 << 31)));
    }
}

#[inline(always)]
fn add_and_subtract_halves(row: &[f32], mixed: &mut [f32]) {
    let (left, right) = row.split_at(row.len() / 2);
    for (pair, (left, right)) in mixed.as_chunks_mut().0.iter_mut().zip(left.iter().zip(right)) {
        *pair = [left + right, left - right];
    }
}
