//! The tile product with AVX2 or AVX-512, where the host has them.

#![expect(unsafe_code, reason = "a function that needs CPU features is called after they are detected")]

use std::arch::x86_64::{
    __m128i, __m256, __m256i, _mm256_and_si256, _mm256_cvtph_ps, _mm256_extracti128_si256, _mm256_fmadd_ps,
    _mm256_packus_epi32, _mm256_permute4x64_epi64, _mm256_set1_epi32, _mm256_set1_ps, _mm256_srli_epi32,
    _mm512_cvtepi32_epi16, _mm512_cvtph_ps, _mm512_fmadd_ps, _mm512_set1_ps, _mm512_srli_epi32,
};
use std::arch::x86_64::{__m512, __m512i};

use bytemuck::{cast, cast_mut};

use super::tiles::{Multiply, SIDE, Sums, Tile, cell};

pub(super) fn fastest() -> Option<Multiply> {
    available().next()
}

/// The fastest first.
pub(super) fn available() -> impl Iterator<Item = Multiply> {
    let has_avx2 = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c");
    // SAFETY: each is handed out only where its features were detected.
    let wide: Multiply = |sums, activations, weights| unsafe { with_avx512(sums, activations, weights) };
    // SAFETY: as above.
    let narrow: Multiply = |sums, activations, weights| unsafe { with_avx2(sums, activations, weights) };
    is_x86_feature_detected!("avx512f").then_some(wide).into_iter().chain(has_avx2.then_some(narrow))
}

/// Adds the product to the sums, `$rows` rows at a time so that their totals stay in registers.
macro_rules! accumulate {
    ($sums:ident, $left:ident, $right:ident, $rows:literal, $splat:ident, $fused:ident) => {
        for (block, stored) in $sums.as_chunks_mut::<$rows>().0.iter_mut().enumerate() {
            let mut totals = *stored;
            let factors = &$left[cell(block * $rows, 0)..][..$rows * SIDE];
            for (k, weights) in $right.iter().enumerate() {
                for (row, totals) in totals.iter_mut().enumerate() {
                    let factor = $splat(factors[cell(row, k)]);
                    for (total, &weight) in totals.iter_mut().zip(weights) {
                        *total = $fused(factor, weight, *total);
                    }
                }
            }
            *stored = totals;
        }
    };
}

#[target_feature(enable = "avx512f")]
fn with_avx512(sums: &mut Sums, activations: &Tile, weights: &Tile) {
    let mut left = [_mm512_set1_ps(0.0); 64];
    for (wide, &halves) in left.iter_mut().zip(activations.as_chunks::<16>().0) {
        *wide = _mm512_cvtph_ps(cast(halves));
    }
    let left: &[f32; SIDE * SIDE] = cast_mut(&mut left);
    let mut right = [[_mm512_set1_ps(0.0); 2]; SIDE];
    for (index, &halves) in weights.as_chunks::<32>().0.iter().enumerate() {
        let pairs: __m512i = cast(halves);
        let k = index / 2 * 2;
        right[k][index % 2] = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(pairs));
        right[k + 1][index % 2] = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(_mm512_srli_epi32::<16>(pairs)));
    }
    let sums: &mut [[__m512; 2]; SIDE] = cast_mut(&mut sums.0);
    accumulate!(sums, left, right, 8, _mm512_set1_ps, _mm512_fmadd_ps);
}

#[target_feature(enable = "avx2,fma,f16c")]
fn with_avx2(sums: &mut Sums, activations: &Tile, weights: &Tile) {
    let mut left = [_mm256_set1_ps(0.0); 128];
    for (wide, &halves) in left.iter_mut().zip(activations.as_chunks::<8>().0) {
        *wide = _mm256_cvtph_ps(cast::<_, __m128i>(halves));
    }
    let left: &[f32; SIDE * SIDE] = cast_mut(&mut left);
    let mut right = [[_mm256_set1_ps(0.0); 4]; SIDE];
    for (index, &halves) in weights.as_chunks::<16>().0.iter().enumerate() {
        let pairs: __m256i = cast(halves);
        let even = _mm256_and_si256(pairs, _mm256_set1_epi32(0xffff));
        let packed = _mm256_packus_epi32(even, _mm256_srli_epi32::<16>(pairs));
        let rows = _mm256_permute4x64_epi64::<0b11_01_10_00>(packed);
        let k = index / 4 * 2;
        right[k][index % 4] = _mm256_cvtph_ps(_mm256_extracti128_si256::<0>(rows));
        right[k + 1][index % 4] = _mm256_cvtph_ps(_mm256_extracti128_si256::<1>(rows));
    }
    let sums: &mut [[__m256; 4]; SIDE] = cast_mut(&mut sums.0);
    accumulate!(sums, left, right, 2, _mm256_set1_ps, _mm256_fmadd_ps);
}
