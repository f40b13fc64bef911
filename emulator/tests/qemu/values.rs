//! Random states that favour the values at which arithmetic goes wrong.

use std::sync::LazyLock;

use fastrand::Rng;

use crate::state::{Extent, PREDICATES, State, VECTOR_MEMORY, VECTOR_WORDS, VECTORS};

/// The bits of `usr` for rounding, a loop's warm-up, and the sticky inexact flag, which allows a quick path.
const USR_VARIED: u32 = 3 << 22 | 3 << 8 | 1 << 5;

pub(crate) fn state(extent: Extent, rng: &mut Rng) -> State {
    // All pairs are of one kind at a time, so that an instruction often gets operands that suit it.
    let kind = rng.u32(..8);
    let mut pairs: Vec<u64> = Vec::new();
    while pairs.len() < VECTORS / 2 {
        let near = rng.choice(&pairs).filter(|_| rng.u32(..4) == 0);
        let changed = near.map(|near| near ^ [0, 1, 1 << 31, 1 << 63, 1 << 32][rng.usize(..5)]);
        pairs.push(changed.unwrap_or_else(|| pair(kind, rng)));
    }
    let mut state = State(bytemuck::cast_slice(&pairs).to_vec());
    *state.control("p3:0") = if rng.bool() { rng.u32(..) } else { (rng.u32(..) & 0x0101_0101) * 0xff };
    *state.control("usr") = rng.u32(..) & USR_VARIED & if rng.bool() { !0 } else { 0xffff };
    *state.control("framelimit") = 0;
    while state.0.len() < extent.words() {
        state.0.extend(&VECTOR_POOL[rng.usize(..VECTOR_POOL.len() - VECTOR_WORDS)..][..VECTOR_WORDS]);
    }
    for word in state.0.get_mut(PREDICATES..VECTOR_MEMORY).unwrap_or_default() {
        *word = rng.u32(..) & 0x0101_0101;
    }
    state
}

/// Words of all the integer kinds, mixed. A vector is any run of them, so each of its lanes is a new trial.
static VECTOR_POOL: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(0);
    (0..1 << 16).map(|_| pair(rng.u32(..6), &mut rng) as u32).collect()
});

fn pair(kind: u32, rng: &mut Rng) -> u64 {
    match kind {
        0 => rng.u64(..),
        1 => lanes(8, rng),
        2 => lanes(16, rng),
        3 => lanes(32, rng),
        4 => [edge(64, rng), lanes(32, rng), small(rng) << 32 | small(rng)][rng.usize(..3)],
        5 => small(rng) << 32 | [small(rng), edge(32, rng)][rng.usize(..2)],
        6 => float(8, 23, rng) << 32 | float(8, 23, rng),
        _ => float(11, 52, rng),
    }
}

/// A word that is a useful shift, width or count.
fn small(rng: &mut Rng) -> u64 {
    rng.i32(-70..70).cast_unsigned().into()
}

fn lanes(bits: u32, rng: &mut Rng) -> u64 {
    (0..u64::BITS / bits).fold(0, |vector, _| vector << bits | edge(bits, rng))
}

/// A number at or next to 0, an end of the range, or a power of two; or any.
fn edge(bits: u32, rng: &mut Rng) -> u64 {
    let power: u64 = 1 << rng.u32(..bits);
    let centre =
        [0, 1 << (bits - 1), 1 << (bits - 1), power, power.wrapping_neg(), rng.u64(..)][rng.usize(..6)];
    centre.wrapping_add_signed([0, 0, -1, 1][rng.usize(..4)]) & u64::MAX >> (u64::BITS - bits)
}

/// A zero, subnormal, infinity or NaN, or a number near an end of the range, near 1, or near an integer's limit.
fn float(exponent_bits: u32, fraction_bits: u32, rng: &mut Rng) -> u64 {
    let top = (1 << exponent_bits) - 1;
    let bias = top / 2;
    let near_one = bias - 2 + rng.u64(..5);
    let near_limit = bias + [23, 30, 31, 32, 52, 62, 63, 64][rng.usize(..8)];
    let exponents =
        [0, top, rng.u64(..30), top - rng.u64(..4), near_one, near_one, near_limit, rng.u64(..top)];
    let fraction = if rng.u32(..4) == 0 { 0 } else { edge(fraction_bits, rng) };
    (rng.u64(..2) << exponent_bits | exponents[rng.usize(..8)]) << fraction_bits | fraction
}
