//! The kernel for 64-bit Arm with the dot product extension, which Apple's and Graviton have.

use std::arch::aarch64::{int8x16_t, int32x4_t};
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::{cast, cast_mut, cast_ref};

use super::kernel::{Kernel, Quad, Step, Sums, in_tiles};

/// A vector holds four columns, and there are registers for four such vectors a row.
type Quarters<T> = [[T; 16]; 4];

#[allow(unsafe_code)]
pub(super) fn kernel() -> Option<Kernel> {
    // SAFETY: the feature that it enables was detected.
    is_aarch64_feature_detected!("dotprod").then(|| unsafe { Kernel::new(dotprod, false) })
}

#[target_feature(enable = "dotprod")]
fn dotprod(panel: &[Step], inputs: &[Quad], sums: &mut [Sums]) {
    let next = in_tiles::<6>(0, inputs, sums, |rows, sums| tile(panel, rows, sums));
    let next = in_tiles::<2>(next, inputs, sums, |rows, sums| tile(panel, rows, sums));
    in_tiles::<1>(next, inputs, sums, |rows, sums| tile(panel, rows, sums));
}

#[target_feature(enable = "dotprod")]
fn tile<const ROWS: usize>(panel: &[Step], rows: [&[Quad]; ROWS], sums: &mut [Sums; ROWS]) {
    let rows = rows.map(|row| &row[..panel.len()]);
    for quarter in 0..4 {
        let mut totals: [[int32x4_t; 4]; ROWS] = [cast([0; 16]); ROWS];
        for (at, step) in panel.iter().enumerate() {
            let weights: [int8x16_t; 4] = cast(cast_ref::<_, Quarters<Quad>>(step)[quarter]);
            for (totals, row) in totals.iter_mut().zip(rows) {
                let input = cast([cast::<_, i32>(row[at]); 4]);
                for (total, weights) in totals.iter_mut().zip(weights) {
                    *total = add_products(*total, input, weights);
                }
            }
        }
        for (sums, totals) in sums.iter_mut().zip(totals) {
            cast_mut::<_, Quarters<i32>>(sums)[quarter] = cast(totals);
        }
    }
}

/// This is `vdotq_s32`, which is not stable yet.
#[inline]
#[target_feature(enable = "dotprod")]
fn add_products(mut total: int32x4_t, input: int8x16_t, weights: int8x16_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers.
    #[allow(unsafe_code)]
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) total, in(vreg) input, in(vreg) weights,
            options(pure, nomem, nostack),
        );
    }
    total
}
