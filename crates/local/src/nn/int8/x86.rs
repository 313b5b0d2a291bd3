//! Kernels for x86-64. Each takes its largest tile first, and smaller ones for the rows that remain.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use bytemuck::{cast, cast_mut, cast_ref};

use super::kernel::{Kernel, Quad, Step, Sums, in_tiles};

/// A vector of 256 bits holds eight columns, and there are registers for two such vectors a row.
type Quarters<T> = [[T; 16]; 4];

pub(super) fn kernels() -> impl Iterator<Item = Kernel> {
    let has_avx2 = is_x86_feature_detected!("avx2");
    let has_vnni_256 = has_avx2 && is_x86_feature_detected!("avxvnni");
    let has_vnni_512 =
        is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
    // SAFETY: each is made only if the features that it enables were detected.
    let kernels = unsafe {
        [
            has_vnni_512.then(|| Kernel::new(vnni_512, true)),
            has_vnni_256.then(|| Kernel::new(vnni_256, true)),
            has_avx2.then(|| Kernel::new(avx2, false)),
        ]
    };
    kernels.into_iter().flatten()
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn vnni_512(panel: &[Step], inputs: &[Quad], sums: &mut [Sums]) {
    let next = in_tiles::<6>(0, inputs, sums, |rows, sums| tile_512(panel, rows, sums));
    let next = in_tiles::<4>(next, inputs, sums, |rows, sums| tile_512(panel, rows, sums));
    let next = in_tiles::<2>(next, inputs, sums, |rows, sums| tile_512(panel, rows, sums));
    in_tiles::<1>(next, inputs, sums, |rows, sums| tile_512(panel, rows, sums));
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn tile_512<const ROWS: usize>(panel: &[Step], rows: [&[Quad]; ROWS], sums: &mut [Sums; ROWS]) {
    let rows = rows.map(|row| &row[..panel.len()]);
    let mut totals = [[_mm512_setzero_si512(); 4]; ROWS];
    for (at, step) in panel.iter().enumerate() {
        // SAFETY: both types are plain numbers of one size.
        let weights = unsafe { transmute::<Step, [__m512i; 4]>(*step) };
        for (totals, row) in totals.iter_mut().zip(rows) {
            let input = _mm512_set1_epi32(cast(row[at]));
            for (total, weights) in totals.iter_mut().zip(weights) {
                *total = _mm512_dpbusd_epi32(*total, input, weights);
            }
        }
    }
    // SAFETY: as above.
    *sums = totals.map(|totals| unsafe { transmute::<[__m512i; 4], Sums>(totals) });
}

#[target_feature(enable = "avx2,avxvnni")]
fn vnni_256(panel: &[Step], inputs: &[Quad], sums: &mut [Sums]) {
    let add = |total, input, weights| _mm256_dpbusd_avx_epi32(total, input, weights);
    let next = in_tiles::<6>(0, inputs, sums, |rows, sums| tile_256(panel, rows, sums, add));
    let next = in_tiles::<2>(next, inputs, sums, |rows, sums| tile_256(panel, rows, sums, add));
    in_tiles::<1>(next, inputs, sums, |rows, sums| tile_256(panel, rows, sums, add));
}

#[target_feature(enable = "avx2")]
fn avx2(panel: &[Step], inputs: &[Quad], sums: &mut [Sums]) {
    // The input's sign moves to the weight, so that a pair of products always fits in 16 bits.
    let add = |total, input, weights| {
        let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(input), _mm256_sign_epi8(weights, input));
        _mm256_add_epi32(total, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
    };
    let next = in_tiles::<4>(0, inputs, sums, |rows, sums| tile_256(panel, rows, sums, add));
    let next = in_tiles::<2>(next, inputs, sums, |rows, sums| tile_256(panel, rows, sums, add));
    in_tiles::<1>(next, inputs, sums, |rows, sums| tile_256(panel, rows, sums, add));
}

/// It is inlined so that it has its caller's instructions.
#[inline(always)]
fn tile_256<const ROWS: usize>(
    panel: &[Step],
    rows: [&[Quad]; ROWS],
    sums: &mut [Sums; ROWS],
    add_products: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
) {
    let rows = rows.map(|row| &row[..panel.len()]);
    for quarter in 0..4 {
        let mut totals: [[__m256i; 2]; ROWS] = [cast([0; 16]); ROWS];
        for (at, step) in panel.iter().enumerate() {
            let weights: [__m256i; 2] = cast(cast_ref::<_, Quarters<Quad>>(step)[quarter]);
            for (totals, row) in totals.iter_mut().zip(rows) {
                let input = cast([cast::<_, i32>(row[at]); 8]);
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
