//! The inner loops. Each is compiled for every set of vector instructions, and chosen at run time.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

/// Independent sums in a dot product, which lets the compiler use vector instructions.
pub(super) const LANES: usize = 16;
/// A tile of 3 by 4 rows has twelve sums, which with their operands fill AVX2's registers.
pub(super) const WEIGHT_ROWS: usize = 3;
const INPUT_ROWS: usize = 4;

/// Runs plain loops, which must be inlined into `work`, with the best instructions at hand.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Plain<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for Plain<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }

    Plain(work).dispatch()
}

#[inline(always)]
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    total(sums) + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}

#[inline(always)]
pub(super) fn sum(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            sums[lane] += chunk[lane];
        }
    }
    total(sums) + rest.iter().sum::<f32>()
}

/// Adds the lanes pairwise, since adding them in sequence takes longer than a short dot product.
#[inline(always)]
fn total(sums: [f32; LANES]) -> f32 {
    let half: [f32; 8] = std::array::from_fn(|at| sums[at] + sums[at + 8]);
    let quarter: [f32; 4] = std::array::from_fn(|at| half[at] + half[at + 4]);
    (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
}

/// Each `u32` holds two weights, which a shift and a mask turn into `f32`s.
#[inline(always)]
pub(super) fn dot_bf16(pairs: &[u32], even: &[f32], odd: &[f32]) -> f32 {
    let inputs = even.as_chunks::<LANES>().0.iter().zip(odd.as_chunks::<LANES>().0);
    let mut sums = [0.0; LANES];
    for (pairs, (even, odd)) in pairs.as_chunks::<LANES>().0.iter().zip(inputs) {
        for lane in 0..LANES {
            sums[lane] += f32::from_bits(pairs[lane] << 16) * even[lane]
                + f32::from_bits(pairs[lane] & 0xffff_0000) * odd[lane];
        }
    }
    total(sums)
}

/// The dot products of up to [`WEIGHT_ROWS`] rows of weights with every row of the input. For a few
/// rows this beats a general product, which would first copy all the weights into its own layout.
pub(super) struct Dots<'a> {
    pub(super) weights: &'a [f32],
    pub(super) input: &'a [f32],
    /// A multiple of [`LANES`].
    pub(super) width: usize,
    /// One row for each row of weights.
    pub(super) output: &'a mut [f32],
}

impl SimdOp for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { weights, input, width, output } = self;
        let ops = isa.f32();
        let count = input.len() / width;
        // A tile that overhangs the end repeats the last row.
        fn row(matrix: &[f32], width: usize, at: usize) -> &[f32] {
            &matrix[(at * width).min(matrix.len() - width)..][..width]
        }
        let weights: [_; WEIGHT_ROWS] = [0, 1, 2].map(|at| &row(weights, width, at)[..width]);
        for first in (0..count).step_by(INPUT_ROWS) {
            let inputs: [_; INPUT_ROWS] = [0, 1, 2, 3].map(|at| row(input, width, first + at));
            let mut sums = [[ops.zero(); INPUT_ROWS]; WEIGHT_ROWS];
            let mut at = 0;
            let step = ops.len();
            while at + step <= width {
                let loaded = [
                    ops.load(&weights[0][..width][at..at + step]),
                    ops.load(&weights[1][..width][at..at + step]),
                    ops.load(&weights[2][..width][at..at + step]),
                ];
                for column in 0..INPUT_ROWS {
                    let values = ops.load(&inputs[column][..width][at..at + step]);
                    for line in 0..WEIGHT_ROWS {
                        sums[line][column] = ops.mul_add(loaded[line], values, sums[line][column]);
                    }
                }
                at += step;
            }
            for (line, sums) in output.chunks_mut(count).zip(sums) {
                for (slot, sum) in line[first..].iter_mut().zip(sums) {
                    *slot = ops.sum(sum);
                }
            }
        }
    }
}
