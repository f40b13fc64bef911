//! fp16 tiles and their products, summed in f32.
//!
//! The product of two halves is exact in f32, so a fused multiply-add gives the same bits as the portable code.

use half::f16;
use half::slice::HalfFloatSliceExt;

pub(super) const SIDE: usize = 32;
pub(super) const TILE_BYTES: u32 = 2048;

/// Rows are interleaved in pairs: cell (i, j) is element `64 * (i / 2) + 2 * j + i % 2`.
pub(super) type Tile = [f16; SIDE * SIDE];

/// By row and column.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Sums(pub [[f32; SIDE]; SIDE]);

pub(super) type Multiply = fn(&mut Sums, &Tile, &Tile);

pub(super) const fn cell(row: usize, column: usize) -> usize {
    hexprof_executor::tile_index(row, column)
}

/// The fastest way on this host to add `activations * weights` to the sums.
pub(super) fn fastest() -> Multiply {
    #[cfg(target_arch = "x86_64")]
    if let Some(multiply) = super::x86::fastest() {
        return multiply;
    }
    portable
}

pub(super) fn portable(sums: &mut Sums, activations: &Tile, weights: &Tile) {
    let mut left = [0.0; SIDE * SIDE];
    activations.convert_to_f32_slice(&mut left);
    let mut interleaved = [0.0; SIDE * SIDE];
    weights.convert_to_f32_slice(&mut interleaved);
    let right: [[f32; SIDE]; SIDE] =
        std::array::from_fn(|k| std::array::from_fn(|j| interleaved[cell(k, j)]));
    for (row, stored) in sums.0.iter_mut().enumerate() {
        let mut totals = *stored;
        for (k, weights) in right.iter().enumerate() {
            let factor = left[cell(row, k)];
            for (total, weight) in totals.iter_mut().zip(weights) {
                *total += factor * weight;
            }
        }
        *stored = totals;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_multiply_gives_the_bits_of_a_plain_sum() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tile = || -> Tile { std::array::from_fn(|_| f16::from_f32(random.f32() * 8.0 - 4.0)) };
        let activations = tile();
        let weights = tile();
        let mut ways = vec![portable as Multiply];
        #[cfg(target_arch = "x86_64")]
        ways.extend(super::super::x86::available());
        for multiply in ways {
            let mut sums = Sums([[0.5; SIDE]; SIDE]);
            multiply(&mut sums, &activations, &weights);
            for (row, column) in (0..SIDE * SIDE).map(|index| (index / SIDE, index % SIDE)) {
                let product = |k| activations[cell(row, k)].to_f32() * weights[cell(k, column)].to_f32();
                let expected = (0..SIDE).fold(0.5, |sum, k| sum + product(k));
                assert_eq!(sums.0[row][column].to_bits(), expected.to_bits());
            }
        }
    }
}
