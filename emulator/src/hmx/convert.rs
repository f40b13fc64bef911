//! From sums to results. Each output channel has a 64-bit bias entry, whose fields are named below.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::grid::{CHANNELS, POSITIONS};
use super::tiles::{SIDE, Sums};

pub(super) type Bias = [u64; CHANNELS];
pub(super) type IntegerSums = [[i32; CHANNELS]; POSITIONS];
/// By position and channel. A result of 16 bits has its low byte at the even position.
pub(super) type Converted = [[u8; CHANNELS]; POSITIONS];

fn field(entry: u64, low: u32, bits: u32) -> u64 {
    entry >> low & ((1 << bits) - 1)
}

/// `shape(sum + input bias) * scale + output bias`, rounded to fp16. Unless `keeps_infinity`, a result that is
/// too large becomes the largest half, and NaN the most negative.
pub(super) fn halves(sums: &Sums, bias: &Bias, keeps_infinity: bool) -> Converted {
    let scales = bias.map(|entry| extended(field(entry, 0, 16), field(entry, 32, 4), 4));
    let output_biases = bias.map(|entry| extended(field(entry, 16, 16), field(entry, 36, 4), 4));
    let input_biases = bias.map(|entry| extended(field(entry, 48, 16), field(entry, 43, 5), 5));
    let is_shaped = bias.iter().any(|&entry| field(entry, 40, 3) != 0);
    let largest = f16::MAX.to_f32();
    let mut converted = [[0; CHANNELS]; POSITIONS];
    for (sums, [low, high]) in sums.0.iter().zip(converted.as_chunks_mut().0) {
        let mut values: [f32; SIDE] = std::array::from_fn(|column| sums[column] + input_biases[column]);
        if is_shaped {
            values = std::array::from_fn(|column| shape_float(values[column], bias[column]));
        }
        let values: [f32; SIDE] = std::array::from_fn(|column| {
            let value = values[column] * scales[column] + output_biases[column];
            match (keeps_infinity, value.is_nan()) {
                (true, true) => f32::from_bits(u32::MAX),
                (true, false) => value,
                (false, true) => -largest,
                (false, false) => value.clamp(-largest, largest),
            }
        });
        let mut rounded = [f16::ZERO; SIDE];
        rounded.convert_from_f32_slice(&values);
        *low = rounded.map(|half| half.to_le_bytes()[0]);
        *high = rounded.map(|half| half.to_le_bytes()[1]);
    }
    converted
}

/// A half with `bits` more bits of fraction.
fn extended(half: u64, extra: u64, bits: u32) -> f32 {
    let value = f16::from_bits(half as u16).to_f32();
    if extra == 0 {
        return value;
    }
    let next = f16::from_bits((half as u16).wrapping_add(1)).to_f32();
    value + (next - value) * extra as f32 / (1 << bits) as f32
}

fn shape_float(value: f32, entry: u64) -> f32 {
    let shaped = match field(entry, 40, 2) {
        1 => value.min(0.0),
        2 => value.max(0.0),
        3 => value.abs(),
        _ => value,
    };
    if field(entry, 42, 1) == 1 { -shaped } else { shaped }
}

/// How integer sums are narrowed.
#[derive(Clone, Copy)]
pub(super) struct Narrowing {
    /// A result out of range is clamped, or else wraps.
    pub saturates: bool,
    /// Truncation is centred by adding half a step. Only the separate `cvt` forms do it.
    pub centres: bool,
}

/// Each result has 12 bits, of which the top 8 are kept.
pub(super) fn bytes(sums: &IntegerSums, bias: &Bias, narrowing: Narrowing) -> Converted {
    sums.map(|sums| {
        std::array::from_fn(|column| {
            let entry = bias[column];
            let fraction = shaped_fraction(sums[column].into(), entry, 12, narrowing);
            let result = ((integer_scale(entry) * fraction) >> 12) + field(entry, 19, 12) as i64;
            (limit(result, 12, narrowing) >> 4) as u8
        })
    })
}

/// The even position has the sum of the activations' low bytes, and the odd one of their high bytes. Each
/// result has 24 bits, of which the top 16 are kept.
pub(super) fn halfwords(sums: &IntegerSums, bias: &Bias, narrowing: Narrowing) -> Converted {
    let mut converted = [[0; CHANNELS]; POSITIONS];
    for ([low_sums, high_sums], [low, high]) in sums.as_chunks().0.iter().zip(converted.as_chunks_mut().0) {
        for (column, &entry) in bias.iter().enumerate() {
            let sum = i64::from(high_sums[column]) + i64::from(low_sums[column] >> 8);
            let scale = integer_scale(entry) << 8 | field(entry, 23, 8) as i64;
            let rounding = (field(entry, 22, 1) as i64) << 27;
            let result = (scale * shaped_fraction(sum, entry, 24, narrowing) + rounding) >> 20;
            [low[column], high[column]] = ((limit(result, 24, narrowing) >> 8) as u16).to_le_bytes();
        }
    }
    converted
}

/// Twelve bits, of which the top one is stored inverted.
fn integer_scale(entry: u64) -> i64 {
    ((field(entry, 16, 1) ^ 1) << 11 | field(entry, 0, 10) << 1 | field(entry, 31, 1)) as i64
}

/// `(sum + input bias) * 2^(exponent - 32)`, cut to `bits` bits of fraction and shaped, in half steps.
fn shaped_fraction(sum: i64, entry: u64, bits: u32, narrowing: Narrowing) -> i64 {
    let biased = sum + i64::from(field(entry, 32, 32) as i32);
    let steps = (biased << field(entry, 10, 5)) >> (32 - bits);
    // Beyond 2 in size, a value keeps only its low bits and lands between 2 and 4.
    let two = 2 << bits;
    let low = steps.rem_euclid(two);
    let steps = if steps >= two {
        two + low
    } else if steps < -two {
        low - 2 * two
    } else {
        steps
    };
    let centred = 2 * steps + i64::from(narrowing.centres && steps != 0);
    let negated = -2 * steps - 1;
    match field(entry, 15, 1) << 2 | field(entry, 17, 2) {
        0 => centred,
        1 => centred.min(0),
        2 => centred.max(0),
        3 if biased >= 0 => centred,
        7 if biased < 0 => centred,
        3 | 5 if biased < 0 => negated,
        4 if biased != 0 => negated,
        6 | 7 if biased > 0 => negated,
        _ => 0,
    }
}

fn limit(value: i64, bits: u32, narrowing: Narrowing) -> i64 {
    let largest = (1 << bits) - 1;
    if narrowing.saturates { value.clamp(0, largest) } else { value & largest }
}
