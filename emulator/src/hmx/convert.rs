//! From sums to results. Each output channel has a 64-bit bias entry, whose fields are named below.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::grid::{CHANNELS, POSITIONS};
use super::tiles::{SIDE, Sums};
use crate::bit_field::BitField;

pub(super) type Bias = [u64; CHANNELS];
pub(super) type IntegerSums = [[i32; CHANNELS]; POSITIONS];
/// By position and channel. A result of 16 bits has its low byte at the even position.
pub(super) type Converted = [[u8; CHANNELS]; POSITIONS];

/// The fields for fp16 results. Each value is a half, and has a field with more bits of fraction.
mod float {
    use super::BitField;

    pub(super) const SCALE: BitField = BitField::new(0, 16);
    pub(super) const OUTPUT_BIAS: BitField = BitField::new(16, 16);
    pub(super) const SCALE_EXTRA: BitField = BitField::new(32, 4);
    pub(super) const OUTPUT_BIAS_EXTRA: BitField = BitField::new(36, 4);
    pub(super) const SHAPE: BitField = BitField::new(40, 2);
    pub(super) const NEGATES: BitField = BitField::new(42, 1);
    pub(super) const INPUT_BIAS_EXTRA: BitField = BitField::new(43, 5);
    pub(super) const INPUT_BIAS: BitField = BitField::new(48, 16);
}

/// The fields for integer results.
mod integer {
    use super::BitField;

    pub(super) const SCALE_MIDDLE: BitField = BitField::new(0, 10);
    pub(super) const EXPONENT: BitField = BitField::new(10, 5);
    pub(super) const NEGATES: BitField = BitField::new(15, 1);
    pub(super) const SCALE_TOP: BitField = BitField::new(16, 1);
    pub(super) const SHAPE: BitField = BitField::new(17, 2);
    pub(super) const OUTPUT_BIAS: BitField = BitField::new(19, 12);
    pub(super) const SCALE_BOTTOM: BitField = BitField::new(31, 1);
    pub(super) const INPUT_BIAS: BitField = BitField::new(32, 32);
    /// Results of 16 bits have these two in place of the output bias.
    pub(super) const ROUNDS: BitField = BitField::new(22, 1);
    pub(super) const SCALE_EXTRA: BitField = BitField::new(23, 8);
}

/// The values of a `SHAPE` field.
const AS_IT_IS: u64 = 0;
const AT_MOST_ZERO: u64 = 1;
const AT_LEAST_ZERO: u64 = 2;
const ABSOLUTE: u64 = 3;

const SCALE_BITS: u32 = 12;
/// The bits of a result before its top 8 or 16 are kept.
const BYTE_RESULT_BITS: u32 = 12;
const HALFWORD_RESULT_BITS: u32 = 24;
/// Half of the last bit that a result of 16 bits keeps, before the scale's bits are shifted out.
const HALFWORD_ROUNDING: i64 = 1 << 27;

/// `shape(sum + input bias) * scale + output bias`, rounded to fp16. Unless `keeps_infinity`, a result that is
/// too large becomes the largest half, and NaN the most negative.
pub(super) fn halves(sums: &Sums, bias: &Bias, keeps_infinity: bool) -> Converted {
    let scales = bias.map(|entry| extended(entry, float::SCALE, float::SCALE_EXTRA));
    let output_biases = bias.map(|entry| extended(entry, float::OUTPUT_BIAS, float::OUTPUT_BIAS_EXTRA));
    let input_biases = bias.map(|entry| extended(entry, float::INPUT_BIAS, float::INPUT_BIAS_EXTRA));
    let is_shaped = bias.iter().any(|&entry| float::SHAPE.of(entry) | float::NEGATES.of(entry) != 0);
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

/// A half, with the further bits of fraction that are in `extra`.
fn extended(entry: u64, half: BitField, extra: BitField) -> f32 {
    let half = half.of(entry) as u16;
    let value = f16::from_bits(half).to_f32();
    if extra.of(entry) == 0 {
        return value;
    }
    let next = f16::from_bits(half.wrapping_add(1)).to_f32();
    value + (next - value) * extra.of(entry) as f32 / (1 << extra.bits) as f32
}

fn shape_float(value: f32, entry: u64) -> f32 {
    let shaped = match float::SHAPE.of(entry) {
        AT_MOST_ZERO => value.min(0.0),
        AT_LEAST_ZERO => value.max(0.0),
        ABSOLUTE => value.abs(),
        _ => value,
    };
    if float::NEGATES.of(entry) == 1 { -shaped } else { shaped }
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
            let fraction = shaped_fraction(sums[column].into(), entry, BYTE_RESULT_BITS, narrowing);
            let result =
                ((integer_scale(entry) * fraction) >> SCALE_BITS) + integer::OUTPUT_BIAS.of(entry) as i64;
            (limit(result, BYTE_RESULT_BITS, narrowing) >> (BYTE_RESULT_BITS - u8::BITS)) as u8
        })
    })
}

/// The even position has the sum of the activations' low bytes, and the odd one of their high bytes. Each
/// result has 24 bits, of which the top 16 are kept.
pub(super) fn halfwords(sums: &IntegerSums, bias: &Bias, narrowing: Narrowing) -> Converted {
    let mut converted = [[0; CHANNELS]; POSITIONS];
    for ([low_sums, high_sums], [low, high]) in sums.as_chunks().0.iter().zip(converted.as_chunks_mut().0) {
        for (column, &entry) in bias.iter().enumerate() {
            let sum = i64::from(high_sums[column]) + i64::from(low_sums[column] >> u8::BITS);
            let extra = integer::SCALE_EXTRA;
            let scale = integer_scale(entry) << extra.bits | extra.of(entry) as i64;
            let rounding = integer::ROUNDS.of(entry) as i64 * HALFWORD_ROUNDING;
            let fraction = shaped_fraction(sum, entry, HALFWORD_RESULT_BITS, narrowing);
            let result = (scale * fraction + rounding) >> (SCALE_BITS + extra.bits);
            let kept = limit(result, HALFWORD_RESULT_BITS, narrowing) >> (HALFWORD_RESULT_BITS - u16::BITS);
            low[column] = kept as u8;
            high[column] = (kept >> u8::BITS) as u8;
        }
    }
    converted
}

/// Twelve bits, of which the top one is stored inverted.
fn integer_scale(entry: u64) -> i64 {
    let top = integer::SCALE_TOP.of(entry) ^ 1;
    (top << (SCALE_BITS - 1) | integer::SCALE_MIDDLE.of(entry) << 1 | integer::SCALE_BOTTOM.of(entry)) as i64
}

/// `(sum + input bias) * 2^(exponent - 32)`, cut to `bits` bits of fraction and shaped, in half steps.
fn shaped_fraction(sum: i64, entry: u64, bits: u32, narrowing: Narrowing) -> i64 {
    let biased = sum + i64::from(integer::INPUT_BIAS.of(entry) as i32);
    let steps = (biased << integer::EXPONENT.of(entry)) >> (i32::BITS - bits);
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
    match (integer::NEGATES.of(entry) == 1, integer::SHAPE.of(entry)) {
        (false, AS_IT_IS) => centred,
        (false, AT_MOST_ZERO) => centred.min(0),
        (false, AT_LEAST_ZERO) => centred.max(0),
        (false, ABSOLUTE) if biased >= 0 => centred,
        (true, ABSOLUTE) if biased < 0 => centred,
        (false, ABSOLUTE) | (true, AT_MOST_ZERO) if biased < 0 => negated,
        (true, AS_IT_IS) if biased != 0 => negated,
        (true, AT_LEAST_ZERO | ABSOLUTE) if biased > 0 => negated,
        _ => 0,
    }
}

fn limit(value: i64, bits: u32, narrowing: Narrowing) -> i64 {
    let largest = (1 << bits) - 1;
    if narrowing.saturates { value.clamp(0, largest) } else { value & largest }
}
